package dev.berm.policy.secret;

import dev.berm.core.os.DataFile;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;

/** The parts of a request that can say whose account it is for. */
public final class CredentialFields {
  private static final Set<String> HEADERS = read("header");
  private static final Set<String> QUERY = read("query");
  private static final Set<String> COOKIES = read("cookie");

  private CredentialFields() {}

  private static Set<String> read(String kind) {
    return DataFile.rows(CredentialFields.class, "carriers.txt").stream()
        .filter(row -> row.word(0).equals(kind))
        .flatMap(row -> row.from(1).stream())
        .collect(Collectors.toSet());
  }

  /** The form in which servers may take two names for the same. */
  public static String normal(String name) {
    return name.toLowerCase(Locale.ROOT).replace('_', '-');
  }

  public static boolean isHeader(String normal) {
    return normal.endsWith("api-key") || normal.endsWith("apikey") || HEADERS.contains(normal);
  }

  public static boolean isQuery(String normal) {
    return QUERY.contains(normal);
  }

  public static boolean isHarmlessCookie(String cookie) {
    return COOKIES.stream().anyMatch(cookie::startsWith)
        && !cookie.contains(",")
        && !cookie.contains(" ");
  }
}
