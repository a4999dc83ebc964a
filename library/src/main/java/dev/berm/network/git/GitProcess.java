package dev.berm.network.git;

import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.git.format.RemoteUrl;
import dev.berm.git.provenance.HostGitProcess;
import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;

/** A git outside that works for a client in the sandbox, which may see only some messages. */
final class GitProcess implements AutoCloseable {

  private static final int MAX_ERRORS = 1 << 16;

  /** What git, ssh and servers say. Other lines may be a credential helper's, with its secret. */
  private static final Pattern SHOWN =
      Pattern.compile(
          "(?i)(fatal|error|ssh|remote): .*|\\S+: Permission denied .*|Host key verification .*");

  final Fd output;

  private final HostGitProcess git;
  private final FilePath errors;

  GitProcess(HostGitProcess git, FilePath errors) {
    this.git = git;
    this.output = git.output();
    this.errors = errors;
  }

  /** All that it prints. */
  String read(GitClient client) throws IOException {
    return git.read(new WatchedInput(output, client::requireWaiting)::readNBytes);
  }

  /** The same, if it succeeds. */
  String finish(GitClient client) throws IOException {
    String printed = read(client);
    if (!succeeded()) {
      throw failure();
    }
    return printed;
  }

  /** Call this once its output has ended. */
  boolean succeeded() {
    return git.child().succeeded();
  }

  /** The lines of its standard error that the sandbox may see. */
  List<String> messages() throws IOException {
    try (Fd file = NoFollowFiles.open(errors)) {
      return OsText.decode(file.readUpTo(MAX_ERRORS))
          .lines()
          .filter(SHOWN.asMatchPredicate())
          .map(line -> RemoteUrl.withoutLogins(line).stripTrailing())
          .toList();
    }
  }

  /** Why it has failed, on one line. */
  IOException failure() throws IOException {
    String text = HostGitProcess.reason(messages());
    if (text.contains("returned error: 30")) {
      text += "; Berm follows no redirect, so give the remote its new address, outside";
    } else if (text.contains("terminal prompts disabled") || text.contains("Host key verif")) {
      text += "; Berm cannot prompt, so make git fetch work without a question, outside";
    }
    return new IOException(text.isEmpty() ? "git failed outside" : text);
  }

  @Override
  public void close() {
    git.close();
  }
}
