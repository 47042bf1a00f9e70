"""A job's options."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Method = Literal["auto", "amdmc", "two_stage", "one_stage", "apf", "bpmc", "mnbp"]
BAYESIAN_METHODS = ("two_stage", "one_stage")
GIBBS_ITERATIONS = 40
Renderer = Literal["cpu", "egl"]
_QUARTER_TURNS_DEG = (0, 90, 180, 270)


class Options(BaseModel):
    """What to estimate and how. Every key is optional."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, json_schema_extra={"examples": [{"height_m": 1.78}]}
    )

    method: Method = Field("auto", description="The estimator.", examples=["auto"])
    detector: bool = Field(
        True, description="Use the neural network. Without it nothing is downloaded.", examples=[True]
    )
    renderer: Renderer | None = Field(
        None, description="The scorer. Default: LIMBWISE_RENDERER, else cpu.", examples=["cpu"]
    )
    height_m: float | None = Field(
        None, ge=0.5, le=2.6, description="The person's height in metres; sets the scale.", examples=[1.78]
    )
    capture_fps: float | None = Field(
        None, ge=0.1, le=10_000, description="True rate of slow-motion or retimed video.", examples=[240]
    )
    start_s: float = Field(
        0, ge=0, description="Start of the part to use, in the time that a player shows.", examples=[1.5]
    )
    end_s: float | None = Field(None, ge=0, description="End of that part, included.", examples=[12])
    stride: int = Field(1, ge=1, le=1_000_000, description="Use every n-th frame.", examples=[2])
    subject: tuple[float, float] | None = Field(
        None, description="A pixel (x, y) on the person to follow, in the first view.", examples=[[360, 640]]
    )
    people: Literal["subject", "all"] = Field(
        "subject", description="Whom to fit: the subject alone, or everyone in view.", examples=["all"]
    )
    rotate_deg: int = Field(
        0,
        description="Turn the media clockwise by 90, 180 or 270 degrees, where it lacks its rotation tag.",
        examples=[90],
        json_schema_extra={"enum": [*_QUARTER_TURNS_DEG]},
    )
    samples: int | None = Field(None, ge=8, le=2000, description="Samples per part and iteration.", examples=[150])
    iterations: int | None = Field(None, ge=1, le=500, description="Annealing iterations per frame.", examples=[30])
    cooling: float | None = Field(
        None, ge=0.5, le=1, description="Factor on the temperature at each iteration.", examples=[0.85]
    )
    burn_in: int | None = Field(
        None, ge=0, lt=500, description="Gibbs iterations that are left out of the estimate.", examples=[12]
    )
    seed: int = Field(0, ge=0, lt=2**63, description="The same input and seed give the same result.", examples=[7])

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.rotate_deg not in _QUARTER_TURNS_DEG:
            raise ValueError(f"rotate_deg must be 0, 90, 180 or 270, not {self.rotate_deg}")
        if self.people == "all" and self.method != "auto":
            raise ValueError(f"{self.method} follows one person. For people all, use the method auto")
        if self.end_s is not None and self.end_s < self.start_s:
            raise ValueError(f"end_s ({self.end_s:g}) lies before start_s ({self.start_s:g})")
        if self.burn_in is not None and self.burn_in >= (self.iterations or GIBBS_ITERATIONS):
            raise ValueError(f"burn_in must be less than iterations ({self.iterations or GIBBS_ITERATIONS})")
        return self
