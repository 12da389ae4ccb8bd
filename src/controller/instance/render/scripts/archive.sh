# Starts a throwaway server, so that the JVM writes out the classes that a start loads.
# The archive only saves time, so this never fails.
kc=/opt/keycloak/bin/kc.sh
"$kc" build --db=dev-file --health-enabled=true --metrics-enabled=true || exit 0
JAVA_OPTS_APPEND=-XX:ArchiveClassesAtExit=/tmp/classes.jsa KC_BOOTSTRAP_ADMIN_PASSWORD=$RANDOM$RANDOM$RANDOM \
  "$kc" start --optimized --db-url='jdbc:h2:mem:archive;NON_KEYWORDS=VALUE' --cache=local --hostname-strict=false \
  --http-enabled=true --http-host=127.0.0.1 --bootstrap-admin-username=archive &
server=$!
await_ready "$server" /health/ready 240
kill "$server"
wait "$server"
exit 0
