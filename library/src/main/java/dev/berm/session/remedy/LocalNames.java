package dev.berm.session.remedy;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.rules.HostName;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * What this machine's own files say of a name. A refused name is never resolved, since the query
 * would carry the sandbox's text to a name server.
 */
final class LocalNames {
  private static final List<String> PRIVATE_DOMAINS =
      List.of("internal", "intranet", "corp", "lan", "local", "home.arpa", "ts.net");

  private LocalNames() {}

  static Optional<InetAddress> addressOf(HostName name) {
    for (List<String> row : rows("/etc/hosts")) {
      if (row.indexOf(name.toString()) > 0) {
        try {
          return Optional.of(HostName.address(row.getFirst()));
        } catch (IllegalArgumentException _) {
          // The resolver skips such a line too.
        }
      }
    }
    return Optional.empty();
  }

  /** Whether a name is likely to have a private address. */
  static boolean isInternal(HostName name) {
    List<String> domains = new ArrayList<>(PRIVATE_DOMAINS);
    for (List<String> row : rows("/etc/resolv.conf")) {
      if (row.getFirst().equals("search") || row.getFirst().equals("domain")) {
        domains.addAll(row.subList(1, row.size()));
      }
    }
    String text = name.toString();
    return !text.contains(".") || domains.stream().anyMatch(domain -> text.endsWith("." + domain));
  }

  private static List<List<String>> rows(String file) {
    return OsText.ofFile(FilePath.of(file))
        .toLowerCase(Locale.ROOT)
        .lines()
        .map(line -> OsText.split(line.replaceFirst("#.*", "").replace('\t', ' '), ' '))
        .filter(row -> !row.isEmpty())
        .toList();
  }
}
