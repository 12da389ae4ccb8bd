import org.keycloak.Config;
import org.keycloak.events.Event;
import org.keycloak.events.EventListenerProvider;
import org.keycloak.events.EventListenerProviderFactory;
import org.keycloak.events.admin.AdminEvent;
import org.keycloak.models.KeycloakSession;
import org.keycloak.models.KeycloakSessionFactory;

/** A provider that shows in the log that it runs. */
public class Greeter implements EventListenerProviderFactory, EventListenerProvider {
    public String getId() { return "greeter"; }
    public EventListenerProvider create(KeycloakSession session) { return this; }
    public void onEvent(Event event) { System.out.println("The greeter saw " + event.getType()); }
    public void onEvent(AdminEvent event, boolean includeRepresentation) {}
    public void init(Config.Scope config) {}
    public void postInit(KeycloakSessionFactory factory) {}
    public void close() {}
}
