package dev.berm.cli;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.berm.BermException;
import dev.berm.api.Policy;
import dev.berm.api.Sandbox;
import dev.berm.core.os.ChildProcess;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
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
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.FutureTask;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/** For the start-up cache: an intercepted request with a secret, to a server that is trusted. */
final class TlsTraining {
  private static final String ROOT = "root.pem";

  private TlsTraining() {}

  /**
   * The server has a JVM of its own, which keeps the JDK's TLS server out of the cache. The TOML
   * parser stays out too, since that JVM makes the same request first. That saves 3 MB.
   */
  static void run(HostEnvironment host) {
    FilePath installation = host.program().getFirst();
    List<String> command =
        List.of(
            installation + "/runtime/bin/java",
            "@" + installation + "/options",
            "-Dberm.home=" + installation,
            "-Djava.library.path=" + installation,
            "-cp",
            installation + "/berm.jar",
            AotTraining.class.getName(),
            "server");
    try (Fd.Pair output = Fd.pipe()) {
      List<Fd> streams = List.of(Fd.standard(0), output.second(), Fd.standard(2));
      List<String> variables =
          List.of("HOME=" + host.home(), "PATH=/usr/bin:/bin", "LC_ALL=C.UTF-8");
      ChildProcess server = ChildProcess.start(command, variables, streams);
      output.second().close();
      try {
        request(host, Integer.parseInt(OsText.decode(output.first().readUpTo(5))));
      } finally {
        server.kill();
      }
    } catch (IOException | InterruptedException | BermException | NumberFormatException e) {
      System.err.println(e.getMessage());
    }
  }

  /** Prints its port in five digits, and answers for at most a minute. */
  static void serve(HostEnvironment host) {
    try {
      CertificateAuthority authority =
          CertificateAuthority.of(host, List.of(HostPattern.parse("localhost")));
      NoFollowFiles.replace(host.home().child(ROOT), authority.certificate().getBytes(US_ASCII));
      try (ServerSocket server = listen(authority.identityOf(HostName.LOCALHOST))) {
        server.setSoTimeout(60_000);
        Thread.ofPlatform().daemon().start(new FutureTask<>(() -> answer(server)));
        request(host, server.getLocalPort());
        Fd.standard(1)
            .write(String.format(Locale.ROOT, "%05d", server.getLocalPort()).getBytes(US_ASCII));
        answer(server);
      }
    } catch (IOException | GeneralSecurityException | InterruptedException | BermException e) {
      System.err.println(e.getMessage());
    }
  }

  private static void request(HostEnvironment host, int port)
      throws IOException, InterruptedException {
    Map<String, String> variables = new HashMap<>(host.variables());
    variables.put("SSL_CERT_FILE", host.home().child(ROOT).toString());
    variables.put("TOKEN", "only-for-training");
    String to = "localhost:" + port;
    FilePath file = host.home().child("secret.toml");
    NoFollowFiles.replace(
        file, OsText.encode("[[secrets]]\nenv = 'TOKEN'\nhosts = ['" + to + "']\n"));
    Policy policy =
        Policy.builder().environment(variables).hostPort(port).option("--policy=" + file).build();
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
