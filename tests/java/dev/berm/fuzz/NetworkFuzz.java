package dev.berm.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.gateway.ClientHello;
import dev.berm.core.gateway.DnsQuery;
import dev.berm.core.gateway.SniHostFilter;
import dev.berm.core.rules.Endpoint;
import dev.berm.network.ProxyRequest;
import java.util.Arrays;

/** What a sandbox sends to the gateway. See scripts/fuzz. */
public final class NetworkFuzz {
  private NetworkFuzz() {}

  /** The first byte chooses the parser. */
  public static void fuzzerTestOneInput(byte[] input) throws Exception {
    if (input.length == 0) {
      return;
    }
    byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
    try {
      switch (input[0]) {
        case 'd' ->
            DnsQuery.parse(bytes)
                .ifPresent(query -> {
                  query.noSuchName();
                  query.answer(new byte[4]);
                });
        case 'c' -> ClientHello.parse(bytes);
        case 'p' ->
            ProxyRequest.parse((new String(bytes, ISO_8859_1) + "\r\n\r\n").lines().toList());
        default -> {
          SniHostFilter screen = new SniHostFilter(Endpoint.parse("allowed.test:80"));
          int piece = 1 + (input[0] & 0xff);
          for (int at = 0; at < bytes.length; ) {
            int skipped = (int) Math.min(screen.skippable(), bytes.length - at);
            screen.skipped(skipped);
            at += skipped;
            screen.pass(Arrays.copyOfRange(bytes, at, Math.min(at + piece, bytes.length)));
            at += piece;
          }
        }
      }
    } catch (IllegalArgumentException refusal) {
      assertThat(input[0]).as("a query is never an error").isNotEqualTo((byte) 'd');
    }
  }
}
