package dev.berm.core.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which of several file rules decides. */
class FilePrecedenceTest {
  private static final List<FilePath> PATHS = RandomRules.paths(FilePath.of("/top"));

  private static String access(FileRules rules, FilePath path) {
    return (rules.mayRead(path).allowed() ? "r" : "-")
        + (rules.mayWrite(path).allowed() ? "w" : "-");
  }

  private static void forRandomRules(BiConsumer<Random, List<RandomRules.Entry>> property) {
    Random random = new Random(1);
    for (int round = 0; round < 400; round++) {
      property.accept(random, RandomRules.entries(random, PATHS));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          READ FLAG /a                                              | /ab      | --
          READ FLAG /a/b                                            | /a       | --
          READ FLAG /a                                              | /a/b     | r-
          CACHE PROFILE /a                                          | /a/b     | r-
          WRITE BUILT_IN /a, READ FLAG /a/b                         | /a/b     | rw
          READ FLAG /a, WRITE PROFILE /a/b                          | /a/b     | rw
          PROTECT FLAG /a                                           | /a       | --
          WRITE FLAG /a, PROTECT BUILT_IN /a/b                      | /a/b/c   | r-
          WRITE FLAG /a, HIDE_AS_EMPTY BUILT_IN /a/b                | /a/b     | --
          WRITE FLAG /a, HIDE FLAG /a                               | /a       | --
          WRITE FLAG /a, PROTECT PROFILE /a                         | /a       | r-
          READ PROFILE /a, HIDE BUILT_IN /a                         | /a       | r-
          READ BUILT_IN /a, HIDE BUILT_IN /a                        | /a       | --
          WRITE FLAG /a, PROTECT BUILT_IN /a                        | /a       | rw
          WRITE FLAG /a, PROTECT BUILT_IN /a/b, READ FLAG /a/b      | /a/b     | r-
          WRITE FLAG /a, HIDE BUILT_IN /a/b, READ FLAG /a/b         | /a/b     | r-
          WRITE FLAG /a, HIDE FLAG /a/b, READ PROJECT /a/b/c        | /a/b/c/d | r-
          HIDE PROJECT /a, READ PROFILE /a/b                        | /a/b     | --
          HIDE FLAG /a, HIDE BUILT_IN /a/b, READ PROFILE /a/b/c     | /a/b/c   | --
          PROTECT FLAG /a, WRITE PROFILE /a/b                       | /a/b     | r-
          PROTECT FLAG /a, WRITE PROJECT /a/b                       | /a/b     | rw
          HIDE MANDATORY /a, WRITE FLAG /a/b                        | /a/b     | --
          PROTECT MANDATORY /a, WRITE FLAG /a/b                     | /a/b     | r-
          """)
  void rulesGiveThisAccess(String written, String path, String expected) {
    List<RandomRules.Entry> entries = new ArrayList<>();
    for (String line : written.split(", ", -1)) {
      String[] words = line.split(" ", -1);
      FileRule rule =
          RandomRules.rule(FileRule.Effect.valueOf(words[0]), SettingSource.valueOf(words[1]));
      entries.add(new RandomRules.Entry(FilePath.of(words[2]), rule));
    }
    assertThat(access(RandomRules.of(entries), FilePath.of(path))).isEqualTo(expected);
  }

  @Test
  void accessNeedsAGrantAndNothingOverridesAMandatoryDenial() {
    forRandomRules((_, entries) -> {
      FileRules rules = RandomRules.of(entries);
      for (FilePath path : PATHS) {
        List<FileRule> above =
            entries.stream().filter(it -> path.within(it.path())).map(it -> it.rule()).toList();
        if (rules.mayRead(path).allowed()) {
          assertThat(above)
              .anyMatch(FileRule::isGrant)
              .noneMatch(rule -> rule.hides() && rule.rule().layer() == SettingSource.MANDATORY);
        }
        if (rules.mayWrite(path).allowed()) {
          assertThat(rules.mayRead(path).allowed()).isTrue();
          assertThat(above)
              .anyMatch(rule -> rule.effect() == FileRule.Effect.WRITE)
              .noneMatch(rule -> rule.rule().layer() == SettingSource.MANDATORY);
        }
      }
    });
  }

  @Test
  void aFurtherDenialNeverGivesMore() {
    forRandomRules((_, entries) -> {
      FileRules with = RandomRules.of(entries);
      if (!entries.removeLast().rule().isGrant()) {
        FileRules without = RandomRules.of(entries);
        assertThat(PATHS)
            .as("%s", entries)
            .noneMatch(path -> with.mayRead(path).allowed() && !without.mayRead(path).allowed())
            .noneMatch(path -> with.mayWrite(path).allowed() && !without.mayWrite(path).allowed());
      }
    });
  }

  @Test
  void aRefusalHasARemedyExactlyIfTheFlagWouldHelp() {
    forRandomRules((random, entries) -> {
      FilePath path = entries.get(random.nextInt(entries.size())).path();
      RuleDecision before = RandomRules.of(entries).mayWrite(path);
      entries.add(
          new RandomRules.Entry(path, RandomRules.rule(FileRule.Effect.WRITE, SettingSource.FLAG)));
      assertThat(before.allowed() || before.remedy().isPresent())
          .as("%s", entries)
          .isEqualTo(RandomRules.of(entries).mayWrite(path).allowed());
    });
  }

  @Test
  void neitherTheOrderOfRulesNorOfQuestionsMatters() {
    forRandomRules((random, entries) -> {
      FileRules rules = RandomRules.of(entries);
      List<String> expected = PATHS.stream().map(path -> access(rules, path)).toList();
      Collections.shuffle(entries, random);
      FileRules shuffled = RandomRules.of(entries);
      List<String> found = PATHS.reversed().stream().map(path -> access(shuffled, path)).toList();
      assertThat(found.reversed()).as("%s", entries).isEqualTo(expected);
    });
  }
}
