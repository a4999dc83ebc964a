package dev.berm.core.rules;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Decisions only: no name is resolved and no socket is opened. */
class NetworkRulesTest {
  private static final List<String> PATTERNS =
      List.of("a.test", "a.test:22", "*.a.test", "*.a.test:443", "b.a.test", "c.test", "10.0.0.1");
  private static final List<Endpoint> ENDPOINTS =
      Stream.of("a.test", "b.a.test", "c.b.a.test", "c.test", "d.test", "10.0.0.1", "localhost")
          .flatMap(host -> Stream.of(22, 80, 443).map(port -> Endpoint.parse(host + ":" + port)))
          .toList();

  /** From words such as MODE=ask and HOST=a.test. */
  private static NetworkRules rules(List<String> words) {
    Map<Integer, RuleSource> ports = new HashMap<>();
    values(words, "HOST_PORT", Endpoint::port).forEach(port -> ports.put(port.item(), port.rule()));
    List<String> modes = new ArrayList<>(words);
    modes.addFirst("MODE=listed");
    NetworkRules.Configured configured =
        new NetworkRules.Configured(
            values(modes, "MODE", name -> NetworkMode.valueOf(name.toUpperCase(Locale.ROOT)))
                .getLast(),
            values(words, "HOST", HostPattern::parse),
            List.of(),
            values(words, "DENY", HostPattern::parse),
            values(words, "PRIVATE_ADDRESS", Subnet::parse),
            ports,
            Map.of(),
            Optional.empty(),
            Optional.empty());
    return new NetworkRules(configured, RandomRules::remedy, List.of());
  }

  private static <T> List<NetworkRules.Listed<T>> values(
      List<String> words, String key, Function<String, T> parser) {
    return words.stream()
        .filter(word -> word.startsWith(key + "="))
        .map(word ->
            new NetworkRules.Listed<>(
                parser.apply(word.substring(key.length() + 1)),
                new RuleSource(word, SettingSource.FLAG, "test")))
        .toList();
  }

  private static NetworkRules amended(NetworkRules rules, String pattern, boolean allows) {
    return rules.with(
        new RuntimeRule(
            HostPattern.parse(pattern),
            allows,
            new RuleSource("answer", SettingSource.ANSWER, "test")));
  }

  private static void forRandomRules(BiConsumer<List<String>, String> property) {
    Random random = new Random(1);
    for (int round = 0; round < 300; round++) {
      List<String> words = new ArrayList<>();
      words.add("MODE=" + List.of(NetworkMode.values()).get(random.nextInt(4)));
      for (int left = random.nextInt(5); left > 0; left--) {
        words.add((random.nextInt(3) == 0 ? "DENY=" : "HOST=") + pattern(random));
      }
      property.accept(words, pattern(random));
    }
  }

  private static String pattern(Random random) {
    return PATTERNS.get(random.nextInt(PATTERNS.size()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          HOST=a.test                        | a.test:443     | true
          HOST=a.test                        | a.test:22      | false
          HOST=a.test                        | b.a.test:443   | false
          HOST=a.test:22                     | a.test:443     | false
          HOST=*.a.test                      | c.b.a.test:80  | true
          HOST=*.a.test                      | a.test:80      | false
          HOST=*.a.test                      | ba.test:80     | false
          HOST=a.test:22 DENY=a.test         | a.test:22      | false
          HOST=a.test DENY=a.test:80         | a.test:443     | true
          MODE=none HOST=a.test              | a.test:443     | false
          MODE=ask                           | a.test:443     | false
          MODE=public                        | a.test:22      | true
          MODE=public                        | 10.0.0.1:80    | false
          MODE=public                        | localhost:80   | false
          HOST=10.0.0.1                      | 10.0.0.1:80    | true
          HOST_PORT=8080                     | 127.0.0.1:8080 | true
          HOST_PORT=8080                     | localhost:8081 | false
          HOST_PORT=8080                     | [::1]:8080     | true
          HOST_PORT=8080 DENY=localhost:8080 | 127.0.0.1:8080 | false
          """)
  void rulesDecideAnEndpoint(String words, String endpoint, boolean allowed) {
    NetworkRules rules = rules(List.of(words.split(" ", -1)));
    assertThat(rules.mayConnect(Endpoint.parse(endpoint)).allowed()).isEqualTo(allowed);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          HOST=a.test                                          | 11.0.0.1       | false | true
          HOST=a.test                                          | 11.0.0.1       | true  | true
          MODE=public                                          | 11.0.0.1       | true  | false
          HOST=a.test DENY=11.0.0.1                            | 11.0.0.1       | false | false
          HOST=a.test                                          | 127.0.0.1      | false | false
          HOST=a.test                                          | 10.0.0.1       | false | false
          HOST=a.test                                          | 64:ff9b::a00:1 | false | false
          HOST=a.test PRIVATE_ADDRESS=10.0.0.0/24              | 10.0.0.1       | false | true
          HOST=a.test PRIVATE_ADDRESS=10.0.0.0/24              | 10.0.1.1       | false | false
          HOST=a.test PRIVATE_ADDRESS=10.0.0.0/8 DENY=10.0.0.1 | 10.0.0.1       | false | false
          """)
  void rulesDecideTheAddressOfAName(String words, String address, boolean own, boolean allowed) {
    NetworkRules rules = rules(List.of(words.split(" ", -1)));
    RuleDecision decision =
        rules.mayDial(Endpoint.parse("a.test:443"), InetAddress.ofLiteral(address), own);
    assertThat(decision.allowed()).isEqualTo(allowed);
  }

  @Test
  void aConfiguredDenialBeatsEveryGrantAndAnswer() {
    forRandomRules((words, pattern) -> {
      words.addFirst("DENY=" + pattern);
      NetworkRules rules = amended(rules(words), pattern, true);
      assertThat(ENDPOINTS)
          .filteredOn(HostPattern.parse(pattern)::restricts)
          .isNotEmpty()
          .noneMatch(to -> rules.mayConnect(to).allowed() || rules.mayAsk(to));
    });
  }

  @Test
  void aDenialDuringTheRunBeatsGrantsAndChangesNothingElse() {
    forRandomRules((words, pattern) -> {
      NetworkRules before = rules(words);
      NetworkRules after = amended(before, pattern, false);
      for (Endpoint to : ENDPOINTS) {
        assertThat(after.mayConnect(to).allowed())
            .as("%s, deny %s: %s", words, pattern, to)
            .isEqualTo(
                before.mayConnect(to).allowed() && !HostPattern.parse(pattern).restricts(to));
      }
    });
  }

  @Test
  void whatMayBeReachedOrAskedAboutResolves() {
    forRandomRules((words, pattern) -> {
      NetworkRules rules = amended(rules(words), pattern, true);
      assertThat(ENDPOINTS)
          .as("%s, allow %s", words, pattern)
          .filteredOn(to -> rules.mayConnect(to).allowed() || rules.mayAsk(to))
          .allMatch(to -> rules.mayResolve(to.host()).allowed());
    });
  }

  @Test
  void anAnswerOpensNoMoreThanThePublicMode() {
    forRandomRules((words, pattern) -> {
      NetworkRules answered = amended(rules(words), pattern, true);
      words.add("MODE=public");
      NetworkRules open = rules(words);
      assertThat(ENDPOINTS)
          .as("%s, allow %s", words, pattern)
          .noneMatch(to -> answered.mayConnect(to).allowed() && !open.mayConnect(to).allowed());
    });
  }

  @Test
  void aRemedyOpensTheEndpoint() {
    forRandomRules((words, _) -> {
      NetworkRules rules = rules(words);
      for (Endpoint to : ENDPOINTS) {
        rules
            .mayConnect(to)
            .remedy()
            .ifPresent(remedy -> {
              List<String> more = new ArrayList<>(words);
              more.add(remedy.key() + "=" + remedy.value());
              assertThat(rules(more).mayConnect(to).allowed()).as("%s: %s", more, to).isTrue();
            });
      }
    });
  }
}
