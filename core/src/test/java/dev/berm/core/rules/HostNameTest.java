package dev.berm.core.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.Inet4Address;
import java.net.InetAddress;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HostNameTest {
  @ParameterizedTest
  @CsvSource({
    "Example.COM., example.com",
    "_srv.example.com:8443, _srv.example.com:8443",
    "b\u00fccher.example, xn--bcher-kva.example",
    "B\u00dcCHER\u3002example, xn--bcher-kva.example",
    "192.0.2.7., 192.0.2.7",
    "[::FFFF:192.0.2.7]:80, 192.0.2.7:80",
    "[::ffff:c000:207], 192.0.2.7",
    "2001:DB8:0:0:0:0:0:7, [2001:db8::7]",
    "[::1]:443, [::1]:443",
    "[::], [::]",
    "[1::], [1::]",
  })
  void spellingsOfOneHostAgree(String written, String canonical) {
    assertThat(Endpoint.written(written))
        .hasToString(canonical)
        .isEqualTo(Endpoint.parse(canonical));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        ".",
        "a..b",
        "a.b..",
        ".a",
        "-a.b",
        "a b",
        "a\0.b",
        "a.b\0",
        "a.b\n",
        "a%2eb",
        "user@a.b",
        "a.b/",
        "a\\.b",
        "a.b:",
        "a.b:0",
        "a.b:65536",
        "a.b:+80",
        "a.b:80:80",
        "2130706433",
        "127.1",
        "0x7f.0.0.1",
        "0x7f000001",
        "0177.0.0.1",
        "1.2.3.04",
        "1.2.3.256",
        "1.2.3.4.5",
        "a.0x1",
        "[::1%lo]",
        "[1.2.3.4]",
        "[::1",
        "fa\u00df.example",
        "\uff11\uff12\uff17.1"
      })
  void anythingAmbiguousIsRefused(String text) {
    assertThatThrownBy(() -> Endpoint.written(text)).isInstanceOf(IllegalArgumentException.class);
    assertThatThrownBy(() -> Endpoint.parse(text)).isInstanceOf(IllegalArgumentException.class);
  }

  @Test
  void whateverParsesIsCanonicalAndNeverANumberInDisguise() {
    Random random = new Random(1);
    List<String> pieces =
        List.of(
            "a", "B", "0", "1", "127", "0x", "f", ".", ".", ".", "-", ":", "::", "[", "]", "\0",
            "%", "\u212a", "\u00e9");
    int parsed = 0;
    for (int round = 0; round < 50_000; round++) {
      String text =
          random
              .ints(1 + random.nextInt(8), 0, pieces.size())
              .mapToObj(pieces::get)
              .collect(Collectors.joining());
      HostName host;
      try {
        host = HostName.written(text);
      } catch (IllegalArgumentException refused) {
        continue;
      }
      parsed++;
      assertThat(HostName.parse(host.toString())).isEqualTo(host);
      assertThat(HostName.parse(host.toString().toUpperCase(Locale.ROOT))).isEqualTo(host);
      if (host.address().isEmpty()) {
        assertThat(HostName.parse(host + ".")).isEqualTo(host);
        assertThat(host.toString()).matches("[a-z0-9_-]+(\\.[a-z0-9_-]+)*");
        assertThatThrownBy(() -> Inet4Address.ofPosixLiteral(host.toString()))
            .isInstanceOf(IllegalArgumentException.class);
      }
    }
    assertThat(parsed).isGreaterThan(2000);
  }

  @Test
  void everyAddressSurvivesBeingWrittenAndRead() throws Exception {
    Random random = new Random(2);
    for (int round = 0; round < 5000; round++) {
      byte[] bytes = new byte[random.nextBoolean() ? 4 : 16];
      for (int i = random.nextInt(8); i > 0; i--) {
        bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
      }
      InetAddress address = InetAddress.getByAddress(bytes);
      assertThat(HostName.parse(HostName.of(address).toString()).address()).contains(address);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "*.example.org, a.example.org:443, true",
    "*.example.org, a.b.example.org:80, true",
    "*.example.org, example.org:443, false",
    "*.example.org, badexample.org:443, false",
    "*.example.org, a.example.org.evil.test:443, false",
    "example.org, a.example.org:443, false",
    "example.org, example.org:22, false",
    "example.org:22, example.org:22, true",
    "example.org:22, example.org:443, false",
  })
  void aPatternGrantsExactlyWhatItNames(String pattern, String endpoint, boolean granted) {
    assertThat(HostPattern.parse(pattern).grants(Endpoint.parse(endpoint))).isEqualTo(granted);
  }
}
