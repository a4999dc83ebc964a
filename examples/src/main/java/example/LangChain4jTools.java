package example;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.berm.api.Sandbox;
import dev.berm.api.Tools;
import dev.langchain4j.agent.tool.ToolSpecification;
import dev.langchain4j.service.tool.ToolExecutor;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CancellationException;

/**
 * Berm's tools for LangChain4j: {@code
 * AiServices.builder(Assistant.class).chatModel(model).tools(LangChain4jTools.of(sandbox))}.
 */
public final class LangChain4jTools {
  private LangChain4jTools() {}

  public static Map<ToolSpecification, ToolExecutor> of(Sandbox sandbox) {
    ToolExecutor executor =
        (request, _) -> {
          try {
            return sandbox.tools().call(request.name(), request.arguments()).text();
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CancellationException("the call was interrupted");
          }
        };
    ObjectMapper json = new ObjectMapper();
    Map<ToolSpecification, ToolExecutor> tools = new LinkedHashMap<>();
    for (Tools.Tool tool : Tools.list()) {
      String description =
          json.createObjectNode()
              .put("name", tool.name())
              .put("description", tool.description())
              .putRawValue("parameters", new RawValue(tool.schema()))
              .toString();
      tools.put(ToolSpecification.fromJson(description), executor);
    }
    return tools;
  }
}
