package dev.berm.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.OsText;
import dev.berm.core.os.Quantity;
import dev.berm.core.os.TerminalEscaper;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.HostPattern;
import dev.berm.core.rules.Subnet;
import dev.berm.policy.RequestPath;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Function;

/**
 * Hosts, paths and quantities: each is refused, or reads the same again once written. See
 * scripts/fuzz.
 */
public final class AddressFuzz {
  private AddressFuzz() {}

  /** The first byte chooses the parser. */
  public static void fuzzerTestOneInput(byte[] input) throws Exception {
    if (input.length == 0) {
      return;
    }
    byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
    String text = OsText.decode(bytes);
    switch (input[0]) {
      case 'h' -> stable(text, HostName::written, HostName::parse);
      case 'p' -> stable(text, HostPattern::parse, HostPattern::parse);
      case 'e' -> stable(text, Endpoint::parse, Endpoint::parse);
      case 'r' ->
          stable(new String(bytes, ISO_8859_1), RequestPath::parse, RequestPath::parse)
              .ifPresent(RequestPath::loosely);
      case 's' ->
          accepted(text, Subnet::parse)
              .ifPresent(subnet -> assertThat(subnet.contains(subnet.first())).isTrue());
      case 'z' -> accepted(text, Quantity::size).ifPresent(size -> assertThat(size).isPositive());
      case 'd' ->
          accepted(text, Quantity::millis).ifPresent(millis -> assertThat(millis).isPositive());
      default -> {
        assertThat(OsText.encode(text)).isEqualTo(bytes);
        assertThat(TerminalEscaper.escape(text).chars()).noneMatch(Character::isISOControl);
      }
    }
  }

  private static <T> Optional<T> accepted(String text, Function<String, T> parser) {
    try {
      return Optional.of(parser.apply(text));
    } catch (NumberFormatException e) {
      throw e; // no message for a person
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  private static <T> Optional<T> stable(
      String text, Function<String, T> first, Function<String, T> again) {
    Optional<T> value = accepted(text, first);
    value.ifPresent(parsed -> assertThat(again.apply(parsed.toString())).isEqualTo(parsed));
    return value;
  }
}
