package dev.berm.core.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.config.MergedSettings;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;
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

  /** From words such as MODE=ask and ALLOW=a.test. */
  private static NetworkRules rules(List<String> words) {
    List<Setting> settings = new ArrayList<>();
    for (String word : words) {
      String[] halves = word.split("=", 2);
      settings.add(Setting.flag(PolicyKey.valueOf(halves[0]), halves[1]));
    }
    return new NetworkRules(MergedSettings.of(settings));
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
        words.add((random.nextInt(3) == 0 ? "DENY=" : "ALLOW=") + pattern(random));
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
          ALLOW=a.test                        | a.test:443     | true
          ALLOW=a.test                        | a.test:22      | false
          ALLOW=a.test                        | b.a.test:443   | false
          ALLOW=a.test:22                     | a.test:443     | false
          ALLOW=*.a.test                      | c.b.a.test:80  | true
          ALLOW=*.a.test                      | a.test:80      | false
          ALLOW=*.a.test                      | ba.test:80     | false
          ALLOW=a.test:22 DENY=a.test         | a.test:22      | false
          ALLOW=a.test DENY=a.test:80         | a.test:443     | true
          MODE=none ALLOW=a.test              | a.test:443     | false
          MODE=ask                            | a.test:443     | false
          MODE=public                         | a.test:22      | true
          MODE=public                         | 10.0.0.1:80    | false
          MODE=public                         | localhost:80   | false
          ALLOW=10.0.0.1                      | 10.0.0.1:80    | true
          HOST_PORTS=8080                     | 127.0.0.1:8080 | true
          HOST_PORTS=8080                     | localhost:8081 | false
          ALLOW=localhost:8080                | [::1]:8080     | true
          HOST_PORTS=8080 DENY=localhost:8080 | 127.0.0.1:8080 | false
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
          ALLOW=a.test                                  | 11.0.0.1       | false | true
          ALLOW=a.test                                  | 11.0.0.1       | true  | true
          MODE=public                                   | 11.0.0.1       | true  | false
          ALLOW=a.test DENY=11.0.0.1                    | 11.0.0.1       | false | false
          ALLOW=a.test                                  | 127.0.0.1      | false | false
          ALLOW=a.test                                  | 10.0.0.1       | false | false
          ALLOW=a.test                                  | 64:ff9b::a00:1 | false | false
          ALLOW=a.test PRIVATE=10.0.0.0/24              | 10.0.0.1       | false | true
          ALLOW=a.test PRIVATE=10.0.0.0/24              | 10.0.1.1       | false | false
          ALLOW=a.test PRIVATE=10.0.0.0/8 DENY=10.0.0.1 | 10.0.0.1       | false | false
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
              more.add(remedy.key().name() + "=" + remedy.value());
              assertThat(rules(more).mayConnect(to).allowed()).as("%s: %s", more, to).isTrue();
            });
      }
    });
  }
}
