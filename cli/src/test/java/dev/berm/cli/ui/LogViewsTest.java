package dev.berm.cli.ui;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.state.Json;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What the page makes of a log's events. */
class LogViewsTest {
  private static final String PLAN =
      """
      {'kind':'plan','network':{'mode':'ask','rules':[{'key':'allow','value':'a.test:22','rule':'listed'},{'key':'deny','value':'bad.test','rule':'banned'}]}}
      """;

  private static List<Map<String, Object>> events(String lines) {
    return lines
        .lines()
        .map(line -> Json.readOrEmpty(line.replace('\'', '"').getBytes(UTF_8)))
        .toList();
  }

  private static List<String> rows(
      Map<String, Object> reply, String list, String first, String second) {
    return Json.list(reply, list).stream()
        .map(row -> ((Map<?, ?>) row).get(first) + " " + ((Map<?, ?>) row).get(second))
        .toList();
  }

  private static List<String> hosts(String lines) {
    HostTable table = new HostTable();
    events(lines).forEach(event -> table.add(String.valueOf(event.get("kind")), event));
    return rows(table.describe(true), "hosts", "target", "verdict");
  }

  @Test
  void aHostsRowFollowsTheRulesInForce() {
    String log =
        PLAN
            + """
            {'kind':'network','action':'connect','host':'a.test','port':22,'verdict':'allowed','addresses':['11.22.33.44']}
            {'kind':'network','action':'lookup','host':'bad.test','verdict':'denied'}
            {'kind':'network','action':'connect','host':'lan.test','port':80,'verdict':'denied','line':'[network] private = [...]'}
            {'kind':'answer','host':'b.test','port':8080,'answer':'timeout','verdict':'denied'}
            {'kind':'network','action':'push','host':'forge.test','port':443,'verdict':'denied'}
            {'kind':'change','action':'deny','pattern':'*.test'}
            """;
    String allowed = log + "{'kind':'change','action':'allow','pattern':'*.test'}\n";

    assertThat(hosts(log)).hasSize(4).allMatch(row -> row.endsWith(" denied"));
    assertThat(hosts(allowed))
        .containsExactly(
            "a.test:22 allowed", "bad.test denied", "lan.test:80 denied", "b.test:8080 will ask");
    assertThat(hosts(allowed + "{'kind':'change','action':'deny','pattern':'11.22.33.44'}"))
        .contains("a.test:22 denied");
  }

  @Test
  void aGrantThatFailedOrWasTakenBackIsNotListed() {
    GrantTable table = new GrantTable();
    events(
            """
            {'kind':'change','action':'allow','flag':'--write','value':'/data/sub'}
            {'kind':'change','action':'allow','flag':'--read','value':'/kept'}
            {'kind':'change','action':'allow','flag':'--publish','value':'3000'}
            {'kind':'change','action':'failed','grants':1}
            {'kind':'change','action':'deny','flag':'--read','value':'/data'}
            {'kind':'answer','host':'a.test','port':80,'answer':'run','verdict':'allowed'}
            {'kind':'change','action':'deny','pattern':'*.test'}
            """)
        .forEach(event -> table.add(String.valueOf(event.get("kind")), event));

    assertThat(rows(table.describe(), "grants", "value", "allowed"))
        .containsExactly("/kept true", "/data false", "*.test false");
  }

  @Test
  void everyWordOfARowFindsIt() {
    List<Map<String, Object>> events =
        events(
            """
            {'kind':'file','action':'rename','path':'/a\\u001bb','to':'/c','pid':5,'program':'/bin/mv','probe':true,'verdict':'denied','rule':'r','source':'s','flag':'--write /','repeated':2}
            {'kind':'exec','command':['echo','a b\\n'],'folder':'/','pid':5,'parent':4,'verdict':'allowed'}
            {'kind':'network','action':'request','host':'h','port':1,'method':'GET','path':'/','secrets':['K'],'verdict':'denied','rule':'r','flag':'f'}
            {'kind':'network','action':'close','host':'h','port':1,'verdict':'denied','rule':'r'}
            {'kind':'network','action':'fetch','host':'h','port':1,'remote':'origin','verdict':'allowed','rule':'r'}
            {'kind':'network','action':'push','host':'h','remote':'origin','ref':'refs/heads/fix','old':'0000','new':'123456789abc','verdict':'allowed','rule':'r'}
            {'kind':'network','action':'push','host':'h','remote':'origin','ref':'refs/tags/v1','old':'123456789abc','new':'0000','verdict':'denied','rule':'r'}
            {'kind':'traffic','host':'h','port':1,'sent':2,'received':3}
            {'kind':'change','action':'deny','pattern':'h'}
            {'kind':'exit','status':143,'signal':15}
            """);

    for (Map<String, Object> event : events) {
      EventWording row = EventWording.of(event);
      EventFilter filter = new EventFilter(row.word() + " " + row.text(), "", "", "");
      assertThat(filter.mayMatch(Json.write(event)) && filter.matches(event, row))
          .as("%s", row)
          .isTrue();
      assertThat(new EventFilter("absent", "", "", "").matches(event, row)).isFalse();
    }
    assertThat(events.stream().map(EventWording::of))
        .contains(
            new EventWording("allowed", "push fix to origin (h), new at 12345678: r"),
            new EventWording("denied", "push refs/tags/v1 to origin (h), deleting it: r"),
            new EventWording("you", "denied h for the rest of the run"),
            new EventWording("ended", "by signal TERM"));
  }
}
