package dev.berm.network.git;

import dev.berm.core.os.Fd;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Poll;
import dev.berm.git.format.RemoteUrl;
import dev.berm.git.transport.FetchRequest;
import dev.berm.git.transport.PktLine;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Connects a client to a remote's git-upload-pack, and checks each request before it passes. */
record FetchRelay(GitClient client, TemporaryRepository git, RemoteUrl url) {
  /** Passed to every server. A client of any version follows the version that the server speaks. */
  private static final Map<String, String> VERSION_2 = Map.of("GIT_PROTOCOL", "version=2");

  /** Takes the shell command with which the user's git starts ssh. */
  void overSsh(String ssh) throws IOException {
    // As an alias, it gets git's shell, and the same PATH and variables as under git push.
    List<String> arguments = new ArrayList<>(List.of("-c", "alias.connect=!" + ssh, "connect"));
    if (ssh.matches("(?s)(\\S*/)?ssh(\\s.*)?")) { // other programs may lack OpenSSH's options
      arguments.addAll(List.of("-o", "SendEnv=GIT_PROTOCOL"));
    }
    if (!url.port().isEmpty()) {
      arguments.addAll(List.of("-p", url.port()));
    }
    String host = url.host().replaceAll("[\\[\\]]", "");
    arguments.add(url.user().isEmpty() ? host : url.user() + "@" + host);
    arguments.add("git-upload-pack '" + url.path().replace("'", "'\\''") + "'");
    relay(arguments);
  }

  /** Returns false, with nothing sent to the client, if the server lacks version 2. */
  boolean overHttp() throws IOException {
    String helper = "remote-" + url.argument().substring(0, url.argument().indexOf(':'));
    try (Fd.Pair requests = Fd.pipe();
        GitProcess server =
            git.start(
                List.of(helper, url.argument(), url.argument()), Map.of(), requests.first())) {
      requests.second().write(OsText.encode("stateless-connect git-upload-pack\n"));
      requests.first().close();
      Optional<String> answer = new WatchedInput(server.output, client::requireWaiting).readLine();
      if (answer.isEmpty()) {
        throw server.failure();
      }
      if (answer.get().isEmpty()) {
        relay(server, requests.second());
      }
      return answer.get().isEmpty();
    }
  }

  /** Git offers no raw connection to an older HTTP server, so the client gets a mirror of it. */
  void throughMirror(TemporaryRepository mirror) throws IOException {
    synchronized (mirror) {
      mirror.run(client, "fetch", "--quiet", "--prune", url.argument(), "+refs/*:refs/*");
      String head = mirror.run(client, "ls-remote", "--symref", url.argument(), "HEAD");
      if (head.startsWith("ref: refs/")) {
        mirror.write("HEAD", List.of(head.substring(0, head.indexOf('\t'))));
      }
    }
    relay(List.of("upload-pack", mirror.path().toString()));
  }

  private void relay(List<String> arguments) throws IOException {
    try (Fd.Pair requests = Fd.pipe();
        GitProcess server = git.start(arguments, VERSION_2, requests.first())) {
      requests.first().close();
      relay(server, requests.second());
    }
  }

  /** One thread is enough, since each side reads a whole message before it answers. */
  private void relay(GitProcess server, Fd requests) throws IOException {
    InputStream answers = new WatchedInput(server.output, client::requireRun);
    while (true) {
      client.requireRun();
      int[] events = {Poll.READ, requests.isOpen() ? Poll.READ : 0};
      int[] ready =
          Poll.many(List.of(server.output, client.socket), events, WatchedInput.POLL_MILLIS);
      if (ready[0] != 0) {
        Optional<PktLine> packet = readAnswer(answers);
        if (packet.isEmpty()) {
          if (!server.succeeded()) {
            throw server.failure();
          }
          return;
        }
        if (!packet.get().isResponseEnd()) { // only a stateless client expects it
          client.write(packet.get().encoded());
        }
      } else if (ready[1] != 0) {
        Optional<byte[]> request = FetchRequest.read(client.input);
        if (request.isEmpty()) {
          requests.close(); // git closes its output while the pack is still coming
        } else if (Arrays.equals(request.get(), PktLine.FLUSH.encoded())) {
          return; // git wants nothing more
        } else {
          requests.write(request.get());
        }
      }
    }
  }

  /** A ProtocolException would blame the client. */
  private static Optional<PktLine> readAnswer(InputStream answers) throws IOException {
    try {
      return PktLine.read(answers);
    } catch (ProtocolException e) {
      throw new IOException("in the remote's answer, " + e.getMessage(), e);
    }
  }
}
