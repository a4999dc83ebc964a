package dev.berm.server.layers;

import dev.berm.BermException;
import java.io.EOFException;
import java.io.IOException;

/** A layer lacks something, or is not as it was written. */
final class DamagedLayerException extends IOException {
  DamagedLayerException(String problem) {
    super(problem);
  }

  DamagedLayerException(String what, IOException cause) {
    super(
        cause instanceof DamagedLayerException
            ? cause.getMessage()
            : what
                + ": "
                + (cause instanceof EOFException ? "it is cut short" : BermException.reason(cause)),
        cause);
  }
}
