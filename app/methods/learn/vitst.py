"""ViTST (Li, Li and Yan, 2023): a pretrained network, fine-tuned on line-graph images."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from app.errors import Invalid
from app.methods.arrays import Arrays, Floats, nested, unnested
from app.methods.learn.study import Batch, Classifier, Study, Trained
from app.methods.views.image import BackboneName
from app.methods.views.panels import Panels

MAX_READING_BYTES = 2_000_000_000


class Vitst(Classifier):
    """Fine-tunes a timm backbone on a panel per channel. Slow without a GPU."""

    method: Literal["vitst"]
    backbone: BackboneName = Field("swin", validate_default=True)
    size: int = Field(64, ge=32, le=128, description="A panel's side in pixels.")
    epochs: int = Field(20, ge=1, le=1000)
    patience: int = Field(5, ge=1, le=1000, description="Stop after so many epochs without gain.")
    learning_rate: float = Field(2e-5, gt=0, le=1)
    batch_size: int = Field(16, ge=2, le=256)

    takes_fields: ClassVar[bool] = True

    @property
    def view(self) -> Panels:
        return Panels(kind="panels", backbone=self.backbone, size=self.size, layer=-1)

    def prepare(self) -> None:
        self.view.prepare()

    def train(self, study: Study) -> Trained:
        """One fold is held out. It picks the epoch, so its estimate is a little hopeful."""
        from app.methods.learn import tuning

        each = study.batch(study.labelled[:1]).inputs(self.view).nbytes
        if len(study.labelled) > (most := MAX_READING_BYTES // each):
            detail = f"Fine-tuning takes at most {most} such labelled series. `linear` takes more."
            raise Invalid("limit_exceeded", detail, field="classifier")
        readings = np.concatenate(
            [batch.inputs(self.view) for batch in study.batches(study.labelled)]
        )
        fields, held = study.batch(study.labelled).fields, study.folds == max(study.folds.max(), 0)
        if not held.any():
            raise Invalid("too_few_labels", "Fine-tuning needs a group of series to hold out.")
        scales = self.view.fit(readings[~held])
        examples = tuning.Examples(self.view, scales, readings, fields)
        schedule = tuning.Schedule(self.epochs, self.patience, self.learning_rate, self.batch_size)
        held_out = np.full((len(held), study.classes), np.nan)
        weights, held_out[held] = tuning.fine_tune(self.backbone, examples, study, held, schedule)
        return Trained(nested("scales", scales) | nested("network", weights), held_out)

    def predict(self, state: Arrays, batch: Batch) -> Floats:
        from app.methods.learn import tuning

        scales = unnested("scales", state)
        examples = tuning.Examples(self.view, scales, batch.inputs(self.view), batch.fields)
        network = tuning.restored(self.backbone, examples, unnested("network", state))
        return tuning.probabilities(network, examples, np.arange(len(batch.fields)))
