//! What `plan` says of an instance.

use states::{Effect, Guard, Strategy, forecast};

use crate::world::{Wish, World};

#[test]
fn each_edit_is_foretold_with_its_cause() {
    type Edit = fn(&mut Wish);
    let edits: [(Edit, _, _); 10] = [
        (|_| {}, Effect::None, "stay as they are"),
        (|wish| wish.paused = true, Effect::Blocked, "Maintenance"),
        (|wish| wish.build.version = "26.5.7", Effect::Blocked, "is below 26.6.3"),
        (|wish| wish.replicas = 0, Effect::Scale, "Every pod stops."),
        (|wish| wish.replicas = 3, Effect::Scale, "becomes 3"),
        (|wish| wish.build.version = "26.6.4", Effect::Roll, "26.6.4 can run beside 26.6.3"),
        (|wish| wish.build.secrets = 1, Effect::Roll, "their settings change"),
        (|wish| wish.build.version = "26.7.0", Effect::Drain, "26.6.3 and 26.7.0 may not share"),
        (|wish| wish.build.unrollable = 1, Effect::Drain, "options cannot run together"),
        (|wish| (wish.build.secrets, wish.strategy) = (1, Strategy::Recreate), Effect::Drain, "strategy is Recreate"),
    ];
    for (edit, effect, why) in edits {
        let told = forecast(&World::running("26.6.3", 2).edit(edit).observed());
        assert!(told.effect == effect && told.why.contains(why), "{told:?}");
    }
}

#[test]
fn an_upgrade_without_a_backup_is_told_to_have_no_way_back() {
    let warns =
        |edit: fn(&mut Wish)| forecast(&World::running("26.6.3", 2).edit(edit).observed()).why.contains("no way back");
    assert!(warns(|wish| wish.build.version = "26.7.0"));
    assert!(!warns(|wish| (wish.build.version, wish.guards) = ("26.7.0", &[Guard::Backup])));
    assert!(!warns(|wish| wish.build.unrollable = 1));
}

#[test]
fn a_new_instance_starts_unless_it_has_no_replicas() {
    let mut world = World::default();
    assert_eq!(forecast(&world.set_version("26.6.4").observed()).effect, Effect::None);
    assert_eq!(forecast(&world.edit(|wish| wish.replicas = 1).observed()).effect, Effect::Start);
}
