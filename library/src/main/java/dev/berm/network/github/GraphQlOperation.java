package dev.berm.network.github;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.state.Json;
import graphql.GraphQLException;
import graphql.language.BooleanValue;
import graphql.language.Definition;
import graphql.language.Document;
import graphql.language.EnumValue;
import graphql.language.FragmentDefinition;
import graphql.language.NamedNode;
import graphql.language.NullValue;
import graphql.language.ObjectField;
import graphql.language.ObjectValue;
import graphql.language.OperationDefinition;
import graphql.language.StringValue;
import graphql.language.Value;
import graphql.language.VariableDefinition;
import graphql.language.VariableReference;
import graphql.parser.Parser;
import graphql.parser.ParserEnvironment;
import graphql.parser.ParserOptions;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The one operation that a request's body asks to run, with its fragments and variables. */
record GraphQlOperation(
    OperationDefinition definition,
    Map<String, FragmentDefinition> fragments,
    Map<String, VariableDefinition> variables,
    Map<?, ?> values) {
  private static final Set<String> KEYS = Set.of("query", "variables", "operationName");

  static GraphQlOperation parse(byte[] body) throws ApiRefusal {
    Map<String, Object> request;
    try {
      request = Json.readUnambiguous(UTF_8.newDecoder().decode(ByteBuffer.wrap(body)).toString());
    } catch (IOException | NumberFormatException _) {
      throw ApiRefusal.malformed("send one JSON object in UTF-8, with no key twice, and no batch");
    }
    request.values().removeIf(Json::isNull);
    if (!KEYS.containsAll(request.keySet())
        || !(request.get("query") instanceof String query)
        || !(request.getOrDefault("variables", Map.of()) instanceof Map<?, ?> values)
        || !(request.getOrDefault("operationName", "") instanceof String name)) {
      throw ApiRefusal.malformed("send only a query, its variables and an operationName");
    }
    Document document = document(query);
    List<OperationDefinition> chosen =
        document.getDefinitionsOfType(OperationDefinition.class).stream()
            .filter(operation -> name.isEmpty() || name.equals(operation.getName()))
            .toList();
    if (chosen.size() != 1) {
      throw ApiRefusal.malformed("operationName must choose exactly one operation");
    }
    return new GraphQlOperation(
        chosen.getFirst(),
        byName(document.getDefinitionsOfType(FragmentDefinition.class)),
        byName(chosen.getFirst().getVariableDefinitions()),
        values);
  }

  /** The options for operations limit the tokens and the depth of the grammar's rules. */
  private static Document document(String query) throws ApiRefusal {
    Document document;
    try {
      document =
          Parser.parse(
              ParserEnvironment.newParserEnvironment()
                  .document(query)
                  .parserOptions(ParserOptions.getDefaultOperationParserOptions())
                  .build());
    } catch (GraphQLException | NumberFormatException e) {
      throw ApiRefusal.malformed(String.valueOf(e.getMessage()));
    }
    for (Definition<?> definition : document.getDefinitions()) {
      if (!(definition instanceof OperationDefinition
          || definition instanceof FragmentDefinition)) {
        throw ApiRefusal.malformed("it defines a type");
      }
    }
    return document;
  }

  static <T extends NamedNode<?>> Map<String, T> byName(List<T> nodes) throws ApiRefusal {
    Map<String, T> named = new LinkedHashMap<>();
    for (T node : nodes) {
      if (named.put(Objects.requireNonNull(node.getName()), node) != null) {
        throw ApiRefusal.malformed(node.getName() + " is given twice");
      }
    }
    return named;
  }

  FragmentDefinition fragment(String name) throws ApiRefusal {
    FragmentDefinition fragment = fragments.get(name);
    if (fragment == null) {
      throw ApiRefusal.malformed("there is no fragment " + name);
    }
    return fragment;
  }

  VariableDefinition variable(String name) throws ApiRefusal {
    VariableDefinition variable = variables.get(name);
    if (variable == null) {
      throw ApiRefusal.malformed("there is no variable $" + name);
    }
    return variable;
  }

  /**
   * An argument as JSON, after variables and their defaults. No checked one is a list or number.
   */
  @Nullable Object resolve(@Nullable Value<?> value) throws ApiRefusal {
    return switch (value) {
      case null -> null;
      case NullValue _ -> null;
      case StringValue text -> text.getValue();
      case EnumValue constant -> constant.getName();
      case BooleanValue flag -> flag.isValue();
      case VariableReference reference -> {
        Value<?> fallback = variable(reference.getName()).getDefaultValue();
        Object given = values.get(reference.getName());
        // The grammar allows no variable in a default, so this ends.
        yield given == null ? resolve(fallback) : Json.isNull(given) ? null : given;
      }
      case ObjectValue object -> {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (ObjectField field : byName(object.getObjectFields()).values()) {
          fields.putAll(Json.object(field.getName(), resolve(field.getValue())));
        }
        yield fields;
      }
      default -> throw ApiRefusal.malformed("an argument has the wrong type");
    };
  }
}
