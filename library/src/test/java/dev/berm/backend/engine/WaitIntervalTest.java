package dev.berm.backend.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class WaitIntervalTest {
  private final WaitInterval interval = new WaitInterval();

  @Test
  void onlyAPlainWaitForTheStartedContainerChanges() {
    assertUnchanged(request("a", "wait"));
    assertUnchanged(request("a", "start?detachKeys=x"));
    assertUnchanged(request("b", "wait"));
    assertUnchanged(request("a", "wait?interval=1s"));
    assertUnchanged("data " + request("a", "wait"));
    assertThat(pass(request("a", "wait"))).isEqualTo(request("a", "wait?interval=5ms"));
  }

  private void assertUnchanged(String request) {
    assertThat(pass(request)).isEqualTo(request);
  }

  private String pass(String request) {
    return new String(interval.shorten(request.getBytes(ISO_8859_1), request), ISO_8859_1);
  }

  private static String request(String digit, String action) {
    return "POST /v4.3.1/libpod/containers/%s/%s HTTP/1.1\r\nHost: d\r\n\r\n"
        .formatted(digit.repeat(64), action);
  }
}
