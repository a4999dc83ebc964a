package dev.berm.core.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.rules.Endpoint;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SniHostFilterTest {
  private static final Endpoint ALLOWED = Endpoint.parse("allowed.test:443");

  /** A real hello from the JDK, without its record header. The name may be any bytes. */
  private static byte[] hello(String name) throws Exception {
    SSLEngine engine = SSLContext.getDefault().createSSLEngine();
    engine.setUseClientMode(true);
    SSLParameters parameters = engine.getSSLParameters();
    parameters.setServerNames(List.of(new SNIServerName(0, name.getBytes(ISO_8859_1)) {}));
    parameters.setApplicationProtocols(new String[] {"h2", "http/1.1"});
    engine.setSSLParameters(parameters);
    ByteBuffer out = ByteBuffer.allocate(1 << 15);
    engine.wrap(ByteBuffer.allocate(0), out);
    return Arrays.copyOfRange(out.array(), 5, out.position());
  }

  private static List<byte[]> cut(byte[] bytes, Random random) {
    List<byte[]> pieces = new ArrayList<>();
    int longest = 1 + random.nextInt(bytes.length);
    for (int at = 0; at < bytes.length; at += pieces.getLast().length) {
      pieces.add(
          Arrays.copyOfRange(bytes, at, Math.min(bytes.length, at + 1 + random.nextInt(longest))));
    }
    return pieces;
  }

  private static byte[] records(byte[] message, Random random) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    cut(message, random)
        .forEach(piece ->
            out.writeBytes(
                ByteBuffer.allocate(5 + piece.length)
                    .put(new byte[] {22, 3, 1})
                    .putShort((short) piece.length)
                    .put(piece)
                    .array()));
    return out.toByteArray();
  }

  /** What reaches the server, when the bytes come in random pieces. */
  private static String forwarded(byte[] bytes, Random random) {
    SniHostFilter screen = new SniHostFilter(ALLOWED);
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    for (byte[] piece : cut(bytes, random)) {
      try {
        boolean unseen = screen.skippable() >= piece.length;
        screen.skipped(unseen ? piece.length : 0);
        out.writeBytes(unseen ? piece : screen.pass(piece));
      } catch (IllegalArgumentException refused) {
        break;
      }
    }
    return out.toString(ISO_8859_1);
  }

  @ParameterizedTest
  @CsvSource({
    "allowed.test, true",
    "ALLOWED.Test, true",
    "allowed.test., true",
    "other.test, false",
    "allowed.test.other.test, false",
    "'allowed.test\0.other.test', false",
    "allow\u00e9d.test, false",
    "11.22.33.44, false",
    "allowed.test.., false"
  })
  void aHelloPassesWholeOrNotAtAllHoweverItIsCut(String name, boolean passes) throws Exception {
    byte[] hello = hello(name);
    Random random = new Random(6);
    for (int round = 0; round < 200; round++) {
      byte[] records = records(hello, random);
      assertThat(ClientHello.parse(records))
          .contains(new ClientHello(Optional.of(name), List.of("h2", "http/1.1")));
      assertThat(forwarded(records, random))
          .isEqualTo(passes ? new String(records, ISO_8859_1) : "");
    }
  }

  @Test
  void aDamagedHelloIsRefusedAwaitedOrReadButNeverBreaksTheParser() throws Exception {
    byte[] hello = hello("allowed.test");
    Random random = new Random(7);
    Set<String> outcomes = new HashSet<>();
    for (int round = 0; round < 20_000; round++) {
      byte[] records = records(hello, random);
      records[random.nextInt(records.length)] = (byte) random.nextInt();
      try {
        outcomes.add(ClientHello.parse(records).isPresent() ? "read" : "awaited");
      } catch (IllegalArgumentException e) {
        outcomes.add(e.getMessage());
      }
    }
    assertThat(outcomes).containsOnly("read", "awaited", "the TLS hello is malformed or too large");
  }

  @Test
  void requestsPassUntouchedUpToTheFirstForAnotherHost() {
    Random random = new Random(8);
    String decoy = "GET / HTTP/1.1\r\nHost: decoy.test\r\n\r\n";
    List<String> good =
        List.of(
            "GET / HTTP/1.1\r\nHost: ALLOWED.test.:443\r\n\r\n",
            "\r\nGET http://allowed.test/ HTTP/1.0\nUpgrade: websocket\n\n",
            "PUT / HTTP/1.1\r\nContent-Length: " + decoy.length() + "\r\n\r\n" + decoy,
            "PUT / HTTP/1.1\r\nTransfer-Encoding: Chunked\r\n\r\n"
                + Integer.toHexString(decoy.length())
                + ";x\r\n"
                + decoy
                + "\r\n0\r\nA: b\r\n\r\n");
    List<String> bad =
        List.of(
            "get\t/ http/1.1\nhOsT:other.test\n",
            "GET HTTP://other.test HTTP/1.1\r\n",
            "GET / HTTP/1.1\r\nHost: allowed.test\r\n other.test\r\n");
    for (int round = 0; round < 5000; round++) {
      String start =
          random
              .ints(1 + random.nextInt(4), 0, good.size())
              .mapToObj(good::get)
              .collect(Collectors.joining());
      assertThat(forwarded(start.getBytes(UTF_8), random)).isEqualTo(start);
      String all = start + bad.get(random.nextInt(bad.size()));
      assertThat(forwarded((all + "\r\n").getBytes(UTF_8), random)).hasSizeLessThan(all.length());
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SSH-2.0-client\r\nHost: other.test\r\n",
        "\0\0\0\10binary",
        "ping",
        "GET key\r\n\1",
        "\26\1not TLS",
        "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0"
      })
  void otherProtocolsPassWithNoWaiting(String bytes) {
    assertThat(forwarded(bytes.getBytes(UTF_8), new Random(9))).isEqualTo(bytes);
  }
}
