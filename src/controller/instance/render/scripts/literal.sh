# Keycloak before 26.6 has no KCRAW_ variables. It keeps a dollar sign that is escaped.
for raw in "${!KCRAW_@}"; do
  value=${!raw}
  export "KC_${raw#KCRAW_}=${value//\$/\\\$}"
  unset "$raw"
done
exec /opt/keycloak/bin/kc.sh "$@"
