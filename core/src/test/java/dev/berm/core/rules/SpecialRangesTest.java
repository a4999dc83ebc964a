package dev.berm.core.rules;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.Inet4Address;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Judges addresses as data. Nothing is sent to any of them. */
class SpecialRangesTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "0.0.0.0",
        "10.255.255.255",
        "100.100.100.200",
        "127.0.0.2",
        "168.63.129.16",
        "169.254.169.254",
        "172.16.0.0",
        "172.31.255.255",
        "192.168.1.1",
        "198.19.0.1",
        "224.0.0.1",
        "255.255.255.255",
        "::",
        "::1",
        "::7f00:1",
        "fd00:ec2::254",
        "fe80::1",
        "ff02::1",
        "2001::1"
      })
  void specialAddressesAreNotPublic(String address) {
    assertThat(SpecialRanges.kindOf(HostName.address(address))).isPresent();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "9.255.255.255",
        "11.0.0.0",
        "172.15.255.255",
        "172.32.0.0",
        "223.255.255.255",
        "2600::1"
      })
  void theirNeighboursArePublic(String address) {
    assertThat(SpecialRanges.kindOf(HostName.address(address))).isEmpty();
  }

  @Test
  void anIpv4AddressIsJudgedAlikeHoweverItIsWrapped() {
    Random random = new Random(3);
    for (int round = 0; round < 3000; round++) {
      int number = random.nextInt();
      String groups =
          Integer.toHexString(number >>> 16) + ":" + Integer.toHexString(number & 0xffff);
      InetAddress plain = Inet4Address.ofPosixLiteral(Integer.toUnsignedString(number));
      Optional<String> kind = SpecialRanges.kindOf(plain);
      if (plain.isSiteLocalAddress()
          || plain.isLoopbackAddress()
          || plain.isLinkLocalAddress()
          || plain.isMulticastAddress()) {
        assertThat(kind).isPresent();
      }
      for (String wrapped :
          List.of("::ffff:" + groups, "64:ff9b::" + groups, "2002:" + groups + "::1")) {
        assertThat(SpecialRanges.kindOf(HostName.address(wrapped))).as(wrapped).isEqualTo(kind);
      }
    }
  }
}
