"""Where the home's MQTT broker and Home Assistant are. The connector and notify both use them."""

from pydantic import Field, SecretStr

from mirepoix.options import Options


class MqttSettings(Options):
    address: str = Field("", description="mqtt://host:port, or mqtts:// for TLS. Empty for none.")
    username: str = ""
    password: SecretStr = SecretStr("")


class HomeAssistantSettings(Options):
    address: str = Field("", description="Such as http://homeassistant.local:8123.")
    token: SecretStr = Field(SecretStr(""), description="A long-lived access token.")
