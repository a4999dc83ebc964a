package dev.berm.server.layers;

import dev.berm.BermException;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Names a sandbox's saved files in a {@link LayerStore}.
 *
 * @param layers the bottom one first
 */
public record LayerStack(List<Layer> layers) {
  /** The name of a layer's folder, and the disk space that it takes. */
  public record Layer(String name, long bytes) {
    static final int NAME_LENGTH = 32;

    static boolean isName(String name) {
      return name.length() == NAME_LENGTH && name.chars().allMatch(HexFormat::isHexDigit);
    }
  }

  /** Reads what {@link #toJson} has made. */
  public static LayerStack of(@Nullable Object json) {
    if (!(json instanceof List<?> items) || items.isEmpty()) {
      throw malformed();
    }
    List<Layer> layers = new ArrayList<>();
    for (Object item : items) {
      if (!(item instanceof Map<?, ?> layer
          && layer.get("name") instanceof String name
          && Layer.isName(name)
          && layer.get("bytes") instanceof Number bytes
          && bytes.longValue() >= 0)) {
        throw malformed();
      }
      layers.add(new Layer(name, bytes.longValue()));
    }
    return new LayerStack(List.copyOf(layers));
  }

  private static BermException malformed() {
    return new BermException("its list of layers is malformed");
  }

  public Object toJson() {
    return layers.stream()
        .map(layer -> Json.object("name", layer.name, "bytes", layer.bytes))
        .toList();
  }

  /** The disk space that some stacks take together. A layer that they share counts once. */
  public static long bytes(Collection<LayerStack> stacks) {
    return stacks.stream()
        .flatMap(stack -> stack.layers.stream())
        .distinct()
        .mapToLong(Layer::bytes)
        .sum();
  }

  LayerStack plus(Layer top) {
    return new LayerStack(Stream.concat(layers.stream(), Stream.of(top)).toList());
  }
}
