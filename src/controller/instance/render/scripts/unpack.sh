# A ConfigMap's keys cannot hold a slash.
set -e
shopt -s nullglob
cd /mnt/source
for key in *; do
  file=/mnt/target/${key//__//}
  mkdir -p "${file%/*}"
  cp -L -- "$key" "$file"
done
