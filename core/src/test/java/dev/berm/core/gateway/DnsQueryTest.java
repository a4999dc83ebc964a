package dev.berm.core.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.core.rules.HostName;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DnsQueryTest {
  private static byte[] query(int type, String... labels) {
    ByteBuffer packet =
        ByteBuffer.allocate(512)
            .putShort((short) 0x1234)
            .putShort((short) 0x100)
            .putShort((short) 1)
            .position(12);
    for (String label : labels) {
      packet.put((byte) label.length()).put(label.getBytes(ISO_8859_1));
    }
    packet.put((byte) 0).putShort((short) type).putShort((short) 1);
    return Arrays.copyOf(packet.array(), packet.position());
  }

  @Test
  void anAnswerRepeatsTheQuestionAndHoldsOneAddress() {
    byte[] answer =
        DnsQuery.parse(query(1, "a", "B")).orElseThrow().answer(new byte[] {1, 2, 3, 4});
    assertThat(HexFormat.of().formatHex(answer))
        .isEqualTo(
            "123485800001000100000000" + "016101420000010001" + "c00c000100010000003c000401020304");
    assertThat(DnsQuery.parse(query(28, "a")).orElseThrow().answer(new byte[4]))
        .hasSize(query(28, "a").length);
  }

  @ParameterizedTest
  @ValueSource(strings = {"data.allowed", "allowed\0", "allow\u00e9d", "allowed "})
  void aLabelCannotPassForAnotherName(String label) {
    String name = DnsQuery.parse(query(1, label, "test")).orElseThrow().name();
    assertThatThrownBy(() -> HostName.parse(name)).isInstanceOf(IllegalArgumentException.class);
  }

  @Test
  void aDamagedQueryIsDroppedOrMeansExactlyWhatItSpells() {
    Random random = new Random(4);
    int named = 0;
    for (int round = 0; round < 50_000; round++) {
      byte[] packet = query(1, "Sub", "allowed", "test");
      for (int i = random.nextInt(3); i > 0; i--) {
        packet[random.nextInt(packet.length)] = (byte) random.nextInt();
      }
      packet =
          Arrays.copyOf(
              packet, random.nextBoolean() ? packet.length : random.nextInt(packet.length + 9));
      Optional<DnsQuery> parsed = DnsQuery.parse(packet);
      if (parsed.isPresent() && parsed.get().name().matches("[\\w.]+")) {
        named++;
        byte[] spelt = query(1, parsed.get().name().split("\\.", -1));
        assertThat(Arrays.copyOfRange(packet, 12, spelt.length - 4))
            .isEqualTo(Arrays.copyOfRange(spelt, 12, spelt.length - 4));
        assertThat(parsed.get().noSuchName()).hasSize(spelt.length);
      }
    }
    assertThat(named).isGreaterThan(5000);
  }

  @Test
  void aStandInThatIsReusedForgetsItsOldName() throws Exception {
    FakeIpPool pool = new FakeIpPool();
    InetAddress first = InetAddress.getByAddress(pool.addressOf(HostName.parse("first.test")));
    assertThat(pool.hostAt(first)).hasToString("first.test");
    IntStream.rangeClosed(1, 1 << 16).forEach(i -> pool.addressOf(HostName.parse("n" + i)));
    assertThat(pool.hostAt(first)).hasToString("n65536");
    assertThat(pool.addressOf(HostName.parse("first.test"))).isNotEqualTo(first.getAddress());
  }
}
