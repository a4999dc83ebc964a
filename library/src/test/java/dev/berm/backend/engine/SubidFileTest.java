package dev.berm.backend.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.core.os.FilePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SubidFileTest {
  private static SubidFile file(String text) {
    return new SubidFile(FilePath.of("/etc/subuid"), text, "ann", 1000, 1000);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ann:100000:65536",
        "1000:100000:65536\n",
        "# people\n\nanna:200000:65536\n#ann:300000:65536\nnonsense\nann:x:y\nann:100000:65536\n",
        "ann:5000:10\nann:100000:65536\nann:900000:65536\n",
        "ann:130000:35536\n1000:100000:30000\n",
        "ann: 0x186a0: 65536\n",
        "ann:1:99999\nann:100000:65536\n"
      })
  void findsTheRangeThatNewuidmapGrants(String text) {
    assertThat(file(text).range()).contains(new IdRange(100_000, 65_536));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "ann:100000:65535",
        "ann:100000:40000\nann:150000:40000",
        "ann:0:900\nann:900:70000",
        "ann:4294967000:65536",
        "ann:-100000:65536",
        "10000:100000:65536"
      })
  void takesNoRangeThatIsShortAnothersOrHoldsTheUser(String text) {
    assertThat(file(text).range()).isEmpty();
    assertThat(file(text).problem()).isEqualTo("a range of 65,536 ids in /etc/subuid");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ann:100000:65536\r\n",
        "\ufeffann:100000:65536\n",
        " ann:100000:65536\n",
        "ann:100000:65536 \n",
        "ann:100000:65536 # podman\n"
      })
  void namesALineThatNewuidmapIgnores(String text) {
    assertThat(file(text).range()).isEmpty();
    assertThat(file(text).problem()).contains("ignores line 1");
    assertThat(file(text).taken()).contains(new IdRange(100_000, 65_536));
  }

  @Test
  void aSuggestedRangeOverlapsNoOther() {
    Random random = new Random(1);
    for (int round = 0; round < 500; round++) {
      List<IdRange> taken = new ArrayList<>();
      for (int left = random.nextInt(12); left > 0; left--) {
        taken.add(new IdRange(random.nextInt(800_000), 1 + random.nextInt(90_000)));
      }
      IdRange free = IdRange.firstFree(taken);
      assertThat(free.count()).isEqualTo(65_536);
      assertThat(taken)
          .noneMatch(other -> other.start() < free.end() && free.start() < other.end());
    }
  }
}
