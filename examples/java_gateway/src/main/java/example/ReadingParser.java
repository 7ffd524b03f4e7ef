package example;

import mirepoix.v1.Reading;

/** Reads the lines that this example's sensors write. Replace it with your own hardware's. */
final class ReadingParser {
  private ReadingParser() {}

  /**
   * Parses {@code SENSOR,VALUE[,UNIT[,PLACE]]}, where a value is a number, "on" or "off".
   *
   * @throws IllegalArgumentException if the line is not of that form
   */
  static Reading parse(String line) {
    String[] parts = line.strip().split("\\s*,\\s*");
    if (parts.length < 2 || parts.length > 4) {
      throw new IllegalArgumentException("write SENSOR,VALUE[,UNIT[,PLACE]]");
    }
    // Mirepoix infers the quantity from the name and the unit, and converts the unit.
    Reading.Builder reading = Reading.newBuilder().setSensor(parts[0]);
    switch (parts[1]) {
      case "on" -> reading.setState(true);
      case "off" -> reading.setState(false);
      default -> reading.setValue(number(parts[1]));
    }
    if (parts.length > 2) {
      reading.setUnit(parts[2]);
    }
    if (parts.length > 3) {
      reading.setPlace(parts[3]);
    }
    return reading.build();
  }

  private static double number(String text) {
    try {
      return Double.parseDouble(text);
    } catch (NumberFormatException error) {
      throw new IllegalArgumentException("'" + text + "' is not a number, on or off", error);
    }
  }
}
