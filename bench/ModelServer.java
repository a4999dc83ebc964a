import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.berm.harness.MessagesModel;
import dev.berm.harness.MockModel;
import dev.berm.harness.ResponsesModel;
import dev.berm.state.Json;
import java.io.File;
import java.net.InetSocketAddress;
import java.security.KeyStore;
import java.util.concurrent.Executors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/**
 * Serves the tests' mock models over TLS. Usage: ModelServer HOST KEY-STORE PASSWORD
 *
 * <p>A line of input names an agent and its tool calls, and is answered once they are queued. The
 * next line is answered with what the model has seen since.
 */
final class ModelServer {
  public static void main(String[] arguments) throws Exception {
    // Nagle's algorithm would delay each event after an answer's first by 40 ms.
    System.setProperty("sun.net.httpserver.nodelay", "true");
    HttpsServer server = HttpsServer.create(new InetSocketAddress(arguments[0], 443), 0);
    server.setHttpsConfigurator(new HttpsConfigurator(tls(arguments[1], arguments[2])));
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
    for (String line = IO.readln(); line != null; line = IO.readln()) {
      var task = Json.readObject(line.getBytes(UTF_8));
      MockModel model =
          "claude".equals(task.get("agent")) ? new MessagesModel("Bash") : new ResponsesModel();
      model.willRun(Json.list(task, "calls").toArray(String[]::new));
      var context =
          server.createContext(
              "/",
              exchange -> {
                try (exchange) {
                  model.handle(exchange);
                }
              });
      IO.println("{}");
      IO.readln();
      server.removeContext(context);
      IO.println(
          Json.write(
              Json.object("results", model.toolResults(), "headers", model.lastTurn().headers())));
    }
    System.exit(0);
  }

  private static SSLContext tls(String file, String password) throws Exception {
    KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
    keys.init(KeyStore.getInstance(new File(file), password.toCharArray()), password.toCharArray());
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), null, null);
    return context;
  }
}
