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
