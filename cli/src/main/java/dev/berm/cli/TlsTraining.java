package dev.berm.cli;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.BermException;
import dev.berm.api.Policy;
import dev.berm.api.Sandbox;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.HostPattern;
import dev.berm.network.inspect.CertificateAuthority;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/** For the start-up cache: an intercepted request with a secret, to a server that is trusted. */
final class TlsTraining {
  private TlsTraining() {}

  static void run(HostEnvironment host) {
    try {
      CertificateAuthority authority =
          CertificateAuthority.of(host, List.of(HostPattern.parse("localhost")));
      FilePath root = host.home().child("root.pem");
      NoFollowFiles.replace(root, authority.certificate().getBytes(US_ASCII));
      Map<String, String> variables = new HashMap<>(host.variables());
      variables.put("SSL_CERT_FILE", root.toString());
      variables.put("TOKEN", "only-for-training");
      try (ServerSocket server = listen(authority.identityOf(HostName.LOCALHOST))) {
        Thread.ofPlatform().daemon().start(new FutureTask<>(() -> answer(server)));
        request(server.getLocalPort(), variables);
      }
    } catch (IOException | GeneralSecurityException | InterruptedException | BermException e) {
      System.err.println(e.getMessage());
    }
  }

  private static void request(int port, Map<String, String> variables) throws InterruptedException {
    String to = "localhost:" + port;
    Policy policy =
        Policy.builder()
            .environment(variables)
            .hostPort(port)
            .toml("[[secrets]]\nenv = 'TOKEN'\nhosts = ['" + to + "']\n")
            .build();
    try (Sandbox sandbox = Sandbox.open(policy)) {
      System.err.println(
          sandbox.run(
              "sh", "-c", "curl -sS -m20 -H \"Authorization: Bearer $TOKEN\" https://" + to));
    }
  }

  private static ServerSocket listen(CertificateAuthority.Identity identity)
      throws GeneralSecurityException, IOException {
    char[] password = {};
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    store.setKeyEntry(
        "server", identity.key(), password, new Certificate[] {identity.certificate()});
    KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
    keys.init(store, password);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), new TrustManager[0], null);
    return context
        .getServerSocketFactory()
        .createServerSocket(0, 1, InetAddress.getLoopbackAddress());
  }

  /** Returns the length of the request. */
  private static int answer(ServerSocket server) throws IOException {
    try (Socket client = server.accept()) {
      int length = client.getInputStream().read(new byte[1 << 14]);
      client
          .getOutputStream()
          .write("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok".getBytes(US_ASCII));
      return length;
    }
  }
}
