package dev.berm.server;

/** An error response, with its HTTP status. */
public final class HttpError extends RuntimeException {
  private final int status;

  public HttpError(int status, String message) {
    super(message);
    this.status = status;
  }

  /** E2B's SDK recognises an ended sandbox by exactly this text. */
  public static HttpError gone() {
    return new HttpError(502, "the sandbox was not found");
  }

  public static HttpError unsupported(String what) {
    return new HttpError(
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
