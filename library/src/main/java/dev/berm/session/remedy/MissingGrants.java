package dev.berm.session.remedy;

import dev.berm.config.PolicyKey;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.session.RunRequest;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What a run lacked: the options that would let it succeed, and what to know before using them. */
final class MissingGrants {
  private static final int MAX_GRANTS = 24;

  /** The value of a switch is empty. */
  record Grant(PolicyKey key, String value) {
    List<String> words() {
      return RunRequest.option(key.flag(), key.isSwitch() ? Optional.empty() : Optional.of(value));
    }
  }

  private final Set<Grant> grants = new LinkedHashSet<>();
  private final Set<String> notes = new LinkedHashSet<>();
  private final Set<FilePath> sshKeys = new LinkedHashSet<>();

  /**
   * Leaves out a value that would not be pasted as it is printed. The sandbox may have chosen it,
   * and fish ends a quoted word at another place than sh if it has a backslash.
   */
  boolean add(PolicyKey key, String value) {
    boolean added = grants.size() < MAX_GRANTS && TerminalEscaper.escape(value).indexOf('\\') < 0;
    if (added) {
      grants.add(new Grant(key, value));
    }
    return added;
  }

  /** The keys are those that an agent should hold, if the user has none running. */
  void addSshAgent(List<FilePath> keys) {
    if (add(PolicyKey.SSH_AGENT, "")) {
      sshKeys.addAll(keys);
      note(
          "--ssh-agent lets the command log in and sign as you, with every key in your agent; pass it only if you trust the command");
    }
  }

  void note(String line) {
    if (notes.size() < MAX_GRANTS) {
      notes.add(line);
    }
  }

  boolean has(PolicyKey key) {
    return grants.stream().anyMatch(grant -> grant.key == key);
  }

  List<Grant> grants() {
    return List.copyOf(grants);
  }

  List<String> words() {
    return grants.stream().flatMap(grant -> grant.words().stream()).toList();
  }

  List<String> notes() {
    return List.copyOf(notes);
  }

  List<FilePath> sshKeys() {
    return List.copyOf(sshKeys);
  }
}
