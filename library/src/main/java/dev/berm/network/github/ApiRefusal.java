package dev.berm.network.github;

/** A request that is not passed on. The message gives the reason and the remedy. */
public final class ApiRefusal extends Exception {
  private static final int LONGEST_QUOTE = 100;

  private final int status;

  private ApiRefusal(int status, String reason) {
    super(reason);
    this.status = status;
  }

  public static ApiRefusal forbidden(String reason) {
    return new ApiRefusal(403, reason);
  }

  static ApiRefusal unlisted(String what) {
    return forbidden(
        "the github profile does not allow "
            + quote(what)
            + "; it reads this repository's issues, checks and pull requests, and opens or comments on a pull request");
  }

  static ApiRefusal malformed(String problem) {
    return new ApiRefusal(400, "the GraphQL request is malformed: " + quote(problem));
  }

  public static ApiRefusal tooLarge(String limit) {
    return new ApiRefusal(413, "a GraphQL request may have at most " + limit + "; ask for less");
  }

  /** Shortens a text that the sandbox chose, since the reason is logged. */
  static String quote(String text) {
    return text.length() > LONGEST_QUOTE ? text.substring(0, LONGEST_QUOTE) + "..." : text;
  }

  public int status() {
    return status;
  }
}
