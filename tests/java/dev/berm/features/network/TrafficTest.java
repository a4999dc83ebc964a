package dev.berm.features.network;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpHandler;
import dev.berm.harness.GatewayFixture;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The bytes that the log counts for each host. */
class TrafficTest extends GatewayFixture {
  @Test
  void bytesAreCountedBothWaysWhetherOrNotAConnectionIsOpened() throws Exception {
    HttpHandler tripling =
        exchange ->
            reply(exchange, "x".repeat(3 * exchange.getRequestBody().readAllBytes().length));
    http(tripling);
    https(tripling);
    policy(ALLOW, OPEN_RULE);
    write("body", "y".repeat(200_000));

    confined(
            "for url in http://other.test https://allowed.test; do curl -sSf -d @body $url $url >/dev/null || exit; done")
        .ok();

    Map<String, Map<String, Object>> totals = new HashMap<>();
    events("traffic")
        .forEach(event -> totals.put(event.get("host") + ":" + event.get("port"), event));
    assertThat(totals).containsOnlyKeys("other.test:80", "allowed.test:443");
    for (Map<String, Object> total : totals.values()) {
      assertThat((Integer) total.get("sent")).isBetween(400_000, 420_000);
      assertThat((Integer) total.get("received")).isBetween(1_200_000, 1_220_000);
    }
  }
}
