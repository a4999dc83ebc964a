package dev.berm.api;

import dev.berm.session.control.PendingRequest;
import java.util.Map;

/**
 * A grant that a sandbox has asked for with {@code berm request}. It waits until {@link Run#grant}
 * or {@link Run#refuse} answers it, or the run ends.
 */
public final class GrantRequest {
  private final PendingRequest request;

  GrantRequest(PendingRequest request) {
    this.request = request;
  }

  /** {@return its number, which no other request of the run has} A {@link Question} may have it. */
  public int number() {
    return request.number();
  }

  /** {@return the flag that names what is asked for, such as {@code --read}} */
  public String flag() {
    return request.grant().flag();
  }

  /** {@return the hosts, the port, or the path with all links resolved} */
  public String value() {
    return request.grant().value();
  }

  /** {@return why it is needed, in the sandbox's own words} Treat that as untrusted text. */
  public String reason() {
    return request.reason();
  }

  /** {@return all of that, as {@code berm ask --json} names it} */
  public Map<String, Object> fields() {
    return request.describe();
  }

  /** {@return its flag and value, quoted for a shell} */
  @Override
  public String toString() {
    return request.grant().toString();
  }
}
