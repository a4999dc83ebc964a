package dev.berm.network.github;

import dev.berm.core.os.DataFile;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Checks a REST request against rest.txt. */
public final class RestFilter {
  /** Asks the server for the OWNER/NAME of a path such as /repositories/1. */
  public interface Names {
    String at(String path) throws IOException;
  }

  private static final Pattern OF_API = patternOf("api");
  private static final Pattern OF_REPOSITORY = patternOf("repository");

  /** The link to a reply's next page names the repository by its number. */
  private static final Pattern REPOSITORY =
      Pattern.compile("(/repos/([^/]+/[^/]+)|/repositories/[0-9]{1,19})(/.*)?");

  private RestFilter() {}

  /** A segment has no %, since a server may take %2F for a slash. */
  private static Pattern patternOf(String kind) {
    return Pattern.compile(
        DataFile.rows(RestFilter.class, "rest.txt").stream()
            .filter(row -> row.word(0).equals(kind))
            .flatMap(row -> row.from(1).stream())
            .map(path -> path.replace("N", "[0-9]+").replace("*", "[\\w.-]+"))
            .collect(Collectors.joining("|")));
  }

  /** The path is in its normal form, and starts at the root of the API. */
  public static void check(ApiScope scope, String method, String path, Names names)
      throws ApiRefusal, IOException {
    boolean reads = method.equals("GET") || method.equals("HEAD");
    if (reads && OF_API.matcher(path).matches()) {
      return;
    }
    Matcher parts = REPOSITORY.matcher(path);
    if (!reads
        || !parts.matches()
        || !OF_REPOSITORY.matcher(path.substring(parts.end(1))).matches()) {
      throw ApiRefusal.unlisted(method + " " + path);
    }
    if (parts.group(2) != null) {
      scope.requireRepository(parts.group(2));
    } else if (!scope.has(names.at(parts.group(1)))) {
      throw scope.outside(parts.group(1));
    }
  }
}
