package dev.berm.session.remedy;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NativeFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.network.SshAgent;
import dev.berm.state.HostEnvironment;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/**
 * Writes a command line that a shell turns back into the same words. It holds no control character,
 * and no secret that the log would redact.
 *
 * @param redact the log's filter for a command's words
 */
record PastedCommand(HostEnvironment host, UnaryOperator<List<String>> redact) {
  /** A terminal in canonical mode takes no longer line. */
  private static final int MAX_LENGTH = 4000;

  private static final int SHORTEST_SECRET = 8;
  private static final List<String> USUAL_KEYS = List.of("id_ed25519", "id_ecdsa", "id_rsa");

  /** Empty if the words hold a secret that no variable has, or are too long. */
  Optional<String> berm(List<String> words) {
    List<String> redacted = redact.apply(words);
    StringJoiner line = new StringJoiner(" ").add(TerminalEscaper.shellWord(launcher()));
    for (int i = 0; i < words.size(); i++) {
      Optional<String> word = conceal(words.get(i), redacted.get(i));
      if (word.isEmpty()) {
        return word;
      }
      line.add(word.get());
    }
    return Optional.of(line.toString()).filter(text -> text.length() <= MAX_LENGTH);
  }

  private String launcher() {
    boolean onPath = host.searchPath().stream().anyMatch(bin -> Stat.exists(bin.child("berm")));
    return onPath || !NativeFiles.areInstalled() ? "berm" : host.program().get(1).toString();
  }

  /** Puts the variable in place of a secret, as the user most likely typed it. */
  private Optional<String> conceal(String word, String redacted) {
    if (word.equals(redacted)) {
      return Optional.of(quote(word));
    }
    for (Map.Entry<String, String> variable : new TreeMap<>(host.variables()).entrySet()) {
      String value = variable.getValue();
      int at = word.indexOf(value);
      if (at < 0
          || value.length() < SHORTEST_SECRET
          || !variable.getKey().matches("[A-Za-z_]\\w*")) {
        continue;
      }
      String before = word.substring(0, at);
      String after = word.substring(at + value.length());
      if (redacted.startsWith(before) && redacted.endsWith(after)) {
        return Optional.of(
            (before.isEmpty() ? "" : quote(before))
                + "\"$"
                + variable.getKey()
                + '"'
                + (after.isEmpty() ? "" : quote(after)));
      }
    }
    return Optional.empty();
  }

  /** Uses printf for a control character, since dash and fish lack $'...'. */
  static String quote(String word) {
    if (TerminalEscaper.escape(word).equals(word)) {
      return TerminalEscaper.shellWord(word);
    }
    String text = word.replaceFirst("\n+\\z", ""); // $(...) would drop these
    StringBuilder format = new StringBuilder();
    for (byte b : OsText.encode(text)) {
      if (b == '\n') {
        format.append("\\n");
      } else if (b < ' ' || b == 127 || "%\\'!".indexOf(b) >= 0 || (b == '-' && format.isEmpty())) {
        format.append("\\%03o".formatted(b & 0xff));
      } else {
        format.append((char) b);
      }
    }
    return "\"$(printf '" + format + "')\"" + "$'\\n'".repeat(word.length() - text.length());
  }

  /** What must come before a command with --ssh-agent, so that there is an agent with keys. */
  String sshAgentPrefix(List<FilePath> named) {
    SshAgent.State agent = SshAgent.state(host);
    List<FilePath> usual = USUAL_KEYS.stream().map(host.home().child(".ssh")::child).toList();
    List<FilePath> keys =
        (named.isEmpty() ? usual : named)
            .stream().filter(key -> Stat.exists(key) && !key.name().endsWith(".pub")).toList();
    String add = keys.isEmpty() ? "" : "ssh-add " + TerminalEscaper.command(keys) + " && ";
    return switch (agent) {
      case HAS_KEYS -> "";
      case EMPTY -> add;
      case ABSENT -> "ssh-agent sh -c " + quote(add + "exec \"$@\"") + " sh ";
    };
  }
}
