package dev.berm.network.inspect;

import dev.berm.core.gateway.ErrorResponse;
import io.netty.buffer.ByteBuf;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What becomes of one request. */
interface RequestVerdict {
  /** If above zero, the body must be gathered before {@link #prepare}, and may be this long. */
  default int bodyLimit() {
    return 0;
  }

  /**
   * Ends with the gateway's own answer, or with none once the request is ready to be sent on. The
   * body is valid, and a gathered one may be rewritten, until then.
   */
  CompletableFuture<Optional<ErrorResponse>> prepare(ByteBuf body);

  /** The server has answered with this status. */
  default void answered(int status) {}

  static RequestVerdict answering(ErrorResponse response) {
    return _ -> CompletableFuture.completedFuture(Optional.of(response));
  }
}
