package dev.berm.network.github;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Keeps a search of issues and pull requests inside one repository. */
final class SearchQuery {
  private static final Pattern REPOSITORY = Pattern.compile("(?<!\\S)repo:(\\S+)");

  /** GitHub adds up these qualifiers, and OR frees one side from the qualifiers of the other. */
  private static final Pattern WIDENING =
      Pattern.compile("(?i)(?<![a-z])(repo|org|user|owner)\\W*:|(?<!\\w)OR(?!\\w)");

  private SearchQuery() {}

  /** Moves the repository to the front, where no quote, parenthesis or NOT can apply to it. */
  static String confine(ApiScope scope, String type, String query) throws ApiRefusal {
    if (!type.equals("ISSUE") && !type.equals("ISSUE_ADVANCED")) {
      throw ApiRefusal.unlisted("a search of type " + type);
    }
    Matcher named = REPOSITORY.matcher(query);
    if (!named.find()) {
      throw scope.outside("a search that has no repo: qualifier");
    }
    scope.requireRepository(named.group(1));
    String rest = query.substring(0, named.start()) + query.substring(named.end());
    Matcher widening = WIDENING.matcher(rest);
    if (widening.find()) {
      throw ApiRefusal.forbidden(
          "\"%s\" could widen a search to other repositories; leave it out"
              .formatted(ApiRefusal.quote(widening.group())));
    }
    return named.group() + " " + rest.strip();
  }
}
