package dev.berm.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.MergedSettings;
import dev.berm.config.NetworkSettings;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.NetworkRules;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class NetworkRestrictionTest {
  private static final List<String> HOSTS =
      List.of(
          "a.test",
          "a.test:443",
          "a.test:22",
          "*.a.test",
          "x.a.test",
          "*.x.a.test",
          "b.test",
          "11.22.33.44");
  private static final InetAddress ADDRESS = InetAddress.ofLiteral("11.22.33.44");
  private static final MergedSettings TEMPLATE =
      MergedSettings.of(
          MergedSettings.parse(
              "[network]\nmode = \"public\"\n".getBytes(StandardCharsets.UTF_8), "public.toml"));

  private static NetworkRestriction any(Random random) {
    Supplier<List<String>> some = () -> HOSTS.stream().filter(_ -> random.nextInt(5) == 0).toList();
    return new NetworkRestriction(random.nextInt(6) == 0, some.get(), some.get());
  }

  /** Every name has the one address. */
  private static List<Endpoint> reachable(NetworkRestriction options) {
    NetworkRules rules = NetworkSettings.rules(MergedSettings.of(options.apply(TEMPLATE)));
    return Stream.of(
            "a.test", "x.a.test", "y.a.test", "y.x.a.test", "b.test", "c.test", "11.22.33.44")
        .flatMap(host -> Stream.of(22, 80, 443).map(port -> Endpoint.written(host + ":" + port)))
        .filter(to -> rules.mayConnect(to).allowed() && rules.mayDial(to, ADDRESS, false).allowed())
        .toList();
  }

  @Test
  void noAcceptedUpdateOpensAnything() {
    Random random = new Random(1);
    int accepted = 0;
    for (int round = 0; round < 3000; round++) {
      NetworkRestriction before = any(random);
      NetworkRestriction after = any(random);
      before.requireWithin(before);
      new NetworkRestriction(true, List.of(), List.of()).requireWithin(before);
      try {
        after.requireWithin(before);
      } catch (HttpError refusal) {
        assertThat(refusal.status()).isEqualTo(403);
        continue;
      }
      accepted++;
      assertThat(reachable(after)).as("%s after %s", after, before).isSubsetOf(reachable(before));
    }
    assertThat(accepted).isGreaterThan(200);
  }
}
