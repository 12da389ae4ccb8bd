is_ready() ( # PATH
  exec 3<>/dev/tcp/127.0.0.1/9000 && printf 'GET %s HTTP/1.0\r\n\r\n' "$1" >&3 &&
    read -rt 10 _ code _ <&3 && [ "$code" = 200 ]
)

await_ready() { # PID PATH SECONDS
  local deadline=$((SECONDS + $3))
  until is_ready "$2" 2>/dev/null; do
    kill -0 "$1" 2>/dev/null && ((SECONDS < deadline)) || return 1
    sleep 0.5
  done
}

# Starts a throwaway server and asks it for a token, so that the JVM writes out the classes that those load.
# It listens only inside the pod. The archive only saves time, so this never fails.
kc=/opt/keycloak/bin/kc.sh secret=$RANDOM$RANDOM$RANDOM
"$kc" build --db=dev-file --health-enabled=true --metrics-enabled=true || exit 0
JAVA_OPTS_APPEND=-XX:ArchiveClassesAtExit=/tmp/classes.jsa KC_BOOTSTRAP_ADMIN_CLIENT_SECRET=$secret \
  "$kc" start --optimized --db-url='jdbc:h2:mem:archive;NON_KEYWORDS=VALUE' --hostname-strict=false --http-enabled=true \
  --http-host=127.0.0.1 --cache=ispn --cache-embedded-network-bind-address=127.0.0.1 --bootstrap-admin-client-id=archive &
server=$!
await_ready "$server" /health/ready 240 && (
  form="grant_type=client_credentials&client_id=archive&client_secret=$secret"
  exec 3<>/dev/tcp/127.0.0.1/8080
  printf '%s\r\n' 'POST /realms/master/protocol/openid-connect/token HTTP/1.0' 'Host: localhost' \
    'Content-Type: application/x-www-form-urlencoded' "Content-Length: ${#form}" '' "$form" >&3
  read -rt 30 _ <&3
)
kill "$server"
wait "$server"
exit 0
