package dev.berm.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Serves what the build of Berm itself has downloaded, as a remote Maven repository. */
public final class MavenRepository implements HttpHandler {
  public static final String SETTINGS =
      """
      <settings><mirrors><mirror>
        <id>served</id><mirrorOf>*</mirrorOf><url>http://allowed.test/</url>
      </mirror></mirrors></settings>
      """;

  private final Path root = Path.of(System.getProperty("localRepository"));

  @Override
  public void handle(HttpExchange exchange) throws IOException {
    Path file = root.resolve(exchange.getRequestURI().getPath().substring(1)).normalize();
    if (file.startsWith(root) && Files.isRegularFile(file)) {
      // Otherwise each of some hundred small answers waits for a delayed acknowledgement.
      exchange.getResponseHeaders().set("Connection", "close");
      exchange.sendResponseHeaders(200, Files.size(file));
      Files.copy(file, exchange.getResponseBody());
    } else {
      exchange.sendResponseHeaders(404, -1);
    }
  }

  /** The version that Berm's own build uses, which is therefore here. */
  public static String versionOf(String artifact) throws IOException {
    Matcher found =
        Pattern.compile(">" + artifact + "</artifactId>\\s*<version>([^<]+)")
            .matcher(
                Files.readString(Path.of("pom.xml")) + Files.readString(Path.of("tests/pom.xml")));
    assertThat(found.find()).as("%s is in pom.xml", artifact).isTrue();
    return found.group(1);
  }
}
