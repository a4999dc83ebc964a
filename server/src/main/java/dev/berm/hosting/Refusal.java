package dev.berm.hosting;

/** What a client is told in place of an answer, with its HTTP status. */
public final class Refusal extends RuntimeException {
  private final int status;

  public Refusal(int status, String message) {
    super(message);
    this.status = status;
  }

  /** E2B's SDK knows an ended sandbox by these very words. */
  public static Refusal gone() {
    return new Refusal(502, "the sandbox was not found");
  }

  public static Refusal unsupported(String what) {
    return new Refusal(
        501, "Berm does not support " + what + "; see the table of calls in its manual");
  }

  public int status() {
    return status;
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
