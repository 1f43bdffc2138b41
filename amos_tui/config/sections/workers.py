from pydantic import Field

from amos_tui.config.section import Section


class WorkerSettings(Section):
    KEY = "workers"
    max_steps: int = Field(16, gt=0, description="Steps in a worker's run before it wraps up.")
    source_tokens: int = Field(
        100_000,
        gt=0,
        description="The most tokens of sources that a worker's run begins with.",
    )
    transcription_model: str = Field("gpt-transcribe", description="The OpenAI model that hears audio input.")
    reminders_file: str = Field(
        "reminders.ics", description="The calendar that `create_reminder` adds to, relative to the workspace."
    )
    service_urls: dict[str, str] = Field(
        {}, description="Other addresses for the APIs of `twilio`, `telegram` and `slack`."
    )
    tracing: bool = Field(False, description="Make OpenTelemetry spans for workers' runs, without content.")
