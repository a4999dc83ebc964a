package dev.berm.session.remedy;

import dev.berm.policy.plan.SshConfig;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * What an ssh client was asked to reach.
 *
 * @param port empty unless an option names one
 * @param ownKey whether an option names a key, so that the user's are not needed
 */
record SshCall(String destination, Optional<String> port, boolean ownKey) {
  private static final String TAKE_VALUE = "BDEFIJLOPQRSWbceilmopw";

  static Optional<SshCall> of(SandboxProcess process) {
    if (!process.program().equals("ssh")) {
      return Optional.empty();
    }
    Deque<String> rest = new ArrayDeque<>(process.words().subList(1, process.words().size()));
    Optional<String> destination = Optional.empty();
    Optional<String> port = Optional.empty();
    boolean ownKey = false;
    // Options may follow the destination too, up to the remote command.
    while (!rest.isEmpty() && (destination.isEmpty() || rest.getFirst().startsWith("-"))) {
      String word = rest.removeFirst();
      if (!word.startsWith("-")) {
        destination = Optional.of(word);
        continue;
      }
      int at = 1;
      while (at < word.length() && TAKE_VALUE.indexOf(word.charAt(at)) < 0) {
        at++;
      }
      if (at == word.length()) {
        continue;
      }
      String value =
          at + 1 < word.length() ? word.substring(at + 1) : Objects.toString(rest.poll(), "");
      ownKey |= word.charAt(at) == 'i';
      if (word.charAt(at) == 'p') {
        port = Optional.of(value);
      } else if (word.charAt(at) == 'o' && value.matches("(?i)port[ =]\\d+")) {
        port = Optional.of(value.substring("port=".length()));
      }
    }
    return destination.isEmpty()
        ? Optional.empty()
        : Optional.of(new SshCall(destination.get(), port, ownKey));
  }

  /** Whether the client would look this name up if it had no config. */
  boolean names(String host) {
    return destination.matches("(?i)(.*[@/])?" + Pattern.quote(host) + "(:\\d+)?");
  }

  SshConfig.Route route(SshConfig config) {
    return config.route(destination + port.map(":"::concat).orElse(""));
  }
}
