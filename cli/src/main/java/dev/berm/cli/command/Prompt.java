package dev.berm.cli.command;

import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.os.Tty;
import java.util.Locale;
import java.util.Optional;

/** Asks the user on standard error, and reads the answer from standard input. */
record Prompt(Console console) {
  static boolean isInteractive() {
    return Tty.isTerminal(Fd.standard(0)) && Tty.isTerminal(Fd.standard(2));
  }

  /** Asks until it gets one of the letters. The last is also the answer if the input ends. */
  char choose(String question, String letters) {
    while (true) {
      console.ask(question);
      Optional<String> line = readLine().map(text -> text.strip().toLowerCase(Locale.ROOT));
      if (line.isEmpty()) {
        console.sayMore("");
        return letters.charAt(letters.length() - 1);
      }
      if (!line.get().isEmpty() && letters.indexOf(line.get().charAt(0)) >= 0) {
        return line.get().charAt(0);
      }
    }
  }

  boolean confirm(String question) {
    return choose(question + " [y/n]", "yn") == 'y';
  }

  /** Only a "y" or "yes" that is typed after the question agrees. Earlier input is dropped. */
  boolean confirmAfterFlush(String question) {
    try {
      new Tty(Fd.standard(0)).discardInput();
    } catch (Errno hungUp) {
      return false;
    }
    console.ask(question + " [y/N]");
    Optional<String> line = readLine();
    if (line.isEmpty()) {
      console.sayMore("");
    }
    return line.filter(text -> text.strip().matches("(?i)y|yes")).isPresent();
  }

  /** Byte by byte, so that the rest of the input stays for whoever reads next. */
  private static Optional<String> readLine() {
    StringBuilder line = new StringBuilder();
    byte[] one = new byte[1];
    try {
      while (Fd.standard(0).read(one, 0, 1) == 1) {
        if (one[0] == '\n') {
          return Optional.of(line.toString());
        }
        line.append((char) one[0]);
      }
    } catch (Errno e) {
      return Optional.empty();
    }
    return line.isEmpty() ? Optional.empty() : Optional.of(line.toString());
  }
}
