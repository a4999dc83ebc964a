package dev.berm.cli.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.state.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A line that cannot be read gets an error for each of its ids, and harms no later line. */
class RpcReaderTest {
  /** Takes ' for ". Returns each answer's id and code. */
  private static List<String> answers(String line) throws IOException {
    ByteArrayOutputStream written = new ByteArrayOutputStream();
    RpcWriter out = new RpcWriter(written);
    byte[] input = (line + "\r\n\n{'id':'next'}").replace('\'', '"').getBytes(UTF_8);
    new RpcReader(out, message -> out.error(message.get("id"), 0, ""))
        .readAll(new ByteArrayInputStream(input));
    List<String> answers =
        written
            .toString(UTF_8)
            .lines()
            .map(text -> Json.readOrEmpty(text.getBytes(UTF_8)))
            .map(answer -> answer.get("id") + " " + Json.map(answer, "error").get("code"))
            .toList();
    assertThat(answers).endsWith("next 0");
    return answers.subList(0, answers.size() - 1);
  }

  @Test
  void anOversizedRequestIsAnsweredWhereverItsIdIs() throws IOException {
    String large =
        "'params':{'id':9,'text':'" + "x".repeat(RpcReader.MAX_LINE) + "\\',\\'id\\':8,\\\\'}";
    assertThat(answers("{'id':1," + large + "}")).containsExactly("1 -32600");
    assertThat(answers("{" + large + ", 'id' : 'a,\\'}' }")).containsExactly("a,\"} -32600");
  }

  @Test
  void aMalformedRequestIsAnsweredByItsOwnId() throws IOException {
    for (String line :
        List.of(
            "{'params':{'id':9,'text':'a\tb'},'id':1}",
            "{'params':['\\q', NaN],'id':1}",
            "{'id':1,'params':{'id':9,'text':'cut",
            "{'method':'ping','id':1",
            "{'id':1,}",
            "{'id':1} more",
            "\ufeff{'id':1}",
            "{'params':" + "[".repeat(5000) + "]".repeat(5000) + ",'id':1}")) {
      assertThat(answers(line)).as(line).containsExactly("1 -32700");
    }
    assertThat(answers("[{'id':1},{'method':'m'},{'id':2}]"))
        .containsExactly("1 -32700", "2 -32700");
    assertThat(answers("{'id':1}{'id':2}")).containsExactly("1 -32700", "2 -32700");
    assertThat(answers("{'params':{'id':9}")).containsExactly("null -32700");
    assertThat(answers("{'id':1}")).containsExactly("1 0");
  }
}
