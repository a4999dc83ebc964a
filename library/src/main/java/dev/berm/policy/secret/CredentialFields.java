package dev.berm.policy.secret;

import static java.util.Objects.requireNonNull;

import dev.berm.core.os.DataFile;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** The parts of a request that can say whose account it is for. */
public final class CredentialFields {
  private static final Map<String, Set<String>> NAMES = read();

  private CredentialFields() {}

  private static Map<String, Set<String>> read() {
    Map<String, Set<String>> names = new HashMap<>();
    for (DataFile.Row row : DataFile.rows(CredentialFields.class, "carriers.txt")) {
      names.computeIfAbsent(row.word(0), _ -> new HashSet<>()).addAll(row.from(1));
    }
    return names;
  }

  /** The form in which servers may take two names for the same. */
  public static String normal(String name) {
    return name.toLowerCase(Locale.ROOT).replace('_', '-');
  }

  public static boolean isHeader(String normal) {
    return normal.endsWith("api-key") || normal.endsWith("apikey") || of("header").contains(normal);
  }

  public static boolean isQuery(String normal) {
    return of("query").contains(normal);
  }

  public static boolean isHarmlessCookie(String cookie) {
    return of("cookie").stream().anyMatch(cookie::startsWith)
        && !cookie.contains(",")
        && !cookie.contains(" ");
  }

  private static Set<String> of(String kind) {
    return requireNonNull(NAMES.get(kind));
  }
}
