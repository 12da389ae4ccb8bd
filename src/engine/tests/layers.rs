//! The engine's folders import one way.

const FOLDERS: [&str; 7] = ["model", "kinds", "sync", "client", "safety", "reconcile", "io"];

#[test]
fn a_folder_imports_only_those_before_it() {
    for (place, folder) in FOLDERS.iter().enumerate() {
        let files = walkdir::WalkDir::new(format!("src/engine/{folder}")).into_iter().map(Result::unwrap);
        for file in files.filter(|entry| entry.file_type().is_file()) {
            let text = std::fs::read_to_string(file.path()).unwrap();
            let later = FOLDERS[place + 1..].iter().find(|later| text.contains(&format!("engine::{later}")));
            assert_eq!(later, None, "{}", file.path().display());
        }
    }
}
