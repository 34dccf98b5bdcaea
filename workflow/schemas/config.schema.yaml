# Written by docs/generate.py.
$schema: https://json-schema.org/draft/2020-12/schema
$defs:
  Bootstrap:
    additionalProperties: false
    properties:
      resamples:
        default: 2000
        description: Resamples of the questions, and permutations.
        minimum: 20
        title: Resamples
        type: integer
      seed:
        default: 42
        description: Seeds the resamples and the permutations.
        minimum: 0
        title: Seed
        type: integer
    title: Bootstrap
    type: object
  Causal:
    additionalProperties: false
    properties:
      questions:
        default: 0
        description: How many held-out questions the causal test uses. 0 turns it
          off.
        minimum: 0
        title: Questions
        type: integer
      layers:
        default: []
        description: 'Where to intervene. Unset: at the verdict''s layer.'
        items:
          exclusiveMinimum: 0
          type: integer
        title: Layers
        type: array
      continuation:
        anyOf:
        - minLength: 1
          type: string
        - type: 'null'
        default: null
        description: 'Follows a forced answer, and invites the model to answer again.
          A template. Unset: of a few, the one that leaves most probability on a letter.'
        title: Continuation
      doses:
        default:
        - 0.5
        - 2.0
        description: Further multiples of the direction to add, besides 1.
        items:
          type: number
        title: Doses
        type: array
      null_directions:
        default: 20
        description: How many directions are fitted on permuted labels.
        minimum: 5
        title: Null Directions
        type: integer
      null_questions:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - const: auto
          type: string
        default: auto
        description: How many of the questions the null and the further doses use.
          Effects are set against the null on those alone. `auto` is all for the null,
          and for the doses a tenth, at least 10.
        title: Null Questions
      seed:
        default: 42
        description: Seeds the choice of questions, and the permutations.
        minimum: 0
        title: Seed
        type: integer
    title: Causal
    type: object
  Columns:
    additionalProperties: false
    description: Which column holds what, where the names are not recognised. `a.b`
      is a nested field.
    properties:
      question:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: The column of the question, or several to join, such as a passage's.
        title: Question
      choices:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: The column that lists the options, or one column for each option.
        title: Choices
      answer:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: The column of the gold answer.
        title: Answer
      subject:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: The column of the subject.
        title: Subject
      response:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: The column of answers that the model already gave, read in place
          of new ones.
        title: Response
      correct:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: The column of your own grades of those answers.
        title: Correct
      ignore:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: Columns to do without, such as a passage's or that of logged
          answers.
        title: Ignore
    title: Columns
    type: object
  Examples:
    additionalProperties: false
    description: Solved questions that are shown before each tested one.
    properties:
      count:
        description: How many.
        exclusiveMinimum: 0
        title: Count
        type: integer
      source:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'Where they come from. Unset: the dataset''s own source.'
        title: Source
      split:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: A hub dataset's split, such as `dev`.
        title: Split
      per_subject:
        default: false
        description: Show each question examples of its own subject.
        title: Per Subject
        type: boolean
    required:
    - count
    title: Examples
    type: object
  Extraction:
    additionalProperties: false
    properties:
      cache:
        default: cache
        description: The activation cache. Runs may share one.
        format: path
        title: Cache
        type: string
      way:
        anyOf:
        - enum:
          - tree
          - prefix_cache
          - padded
          - alone
          type: string
        - const: auto
          type: string
        default: auto
        description: How prompts share a forward pass. A forced way is still checked.
        title: Way
      batch_tokens:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - const: auto
          type: string
        default: auto
        description: Tokens in a forward pass. `auto` is 1,024 on a CPU, 4,096 on
          a GPU.
        title: Batch Tokens
      generation_batch:
        default: 32
        description: Replies that are generated at once.
        exclusiveMinimum: 0
        title: Generation Batch
        type: integer
      gpus:
        anyOf:
        - minimum: 0
          type: integer
        - const: auto
          type: string
        default: auto
        description: GPUs for one extraction job. 0 keeps it on the CPU.
        title: Gpus
      gpu_memory_gb:
        default: 40
        description: 'The memory of one cluster GPU, from which `gpus: auto` is worked
          out.'
        exclusiveMinimum: 0
        title: Gpu Memory Gb
        type: integer
      jobs:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - const: auto
          type: string
        default: auto
        description: Jobs that share a dataset. `auto` is one for 5,000 questions.
        title: Jobs
    title: Extraction
    type: object
  GivenProbe:
    additionalProperties: false
    description: A probe of your own, to audit.
    properties:
      name:
        description: Its name in `tables/audit.csv` and in the report.
        maxLength: 80
        pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
        title: Name
        type: string
      file:
        description: 'Its weights: a `.safetensors` or `.npy` file.'
        title: File
        type: string
      layer:
        anyOf:
        - minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: The layer that it reads. A file of `Probe.save` has its own.
        title: Layer
      model:
        anyOf:
        - maxLength: 80
          pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
          type: string
        - type: 'null'
        default: null
        description: 'The `name` of the model that it is for. Unset: every model.'
        title: Model
    required:
    - name
    - file
    title: GivenProbe
    type: object
  Model:
    additionalProperties: false
    properties:
      id:
        description: A hub id or a folder.
        title: Id
        type: string
      revision:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: A commit, branch or tag on the hub.
        title: Revision
      dtype:
        default: auto
        description: '`auto` is float32 on a CPU and the checkpoint''s type on a GPU.'
        enum:
        - auto
        - float32
        - bfloat16
        - float16
        title: Dtype
        type: string
      adapter:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'A PEFT adapter: a hub id or a folder.'
        title: Adapter
      adapter_revision:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: The adapter's commit, branch or tag.
        title: Adapter Revision
      quantization:
        anyOf:
        - enum:
          - 8bit
          - 4bit
          type: string
        - type: 'null'
        default: null
        description: Quantise with bitsandbytes while loading.
        title: Quantization
      trust_remote_code:
        default: false
        description: Run code that comes with the model.
        title: Trust Remote Code
        type: boolean
      hub_kernels:
        default: false
        description: Let transformers fetch compiled kernels from the hub and run
          them.
        title: Hub Kernels
        type: boolean
      chat_template:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: A Jinja chat template to use instead of the model's.
        title: Chat Template
      thinking_tags:
        anyOf:
        - maxItems: 2
          minItems: 2
          prefixItems:
          - type: string
          - type: string
          type: array
        - type: 'null'
        default: null
        description: What opens and closes a thinking block, where it is not recognised.
        title: Thinking Tags
      name:
        description: Its folder under `results/<dataset>/`.
        maxLength: 80
        pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
        title: Name
        type: string
      layers:
        anyOf:
        - enum:
          - auto
          - all
          type: string
        - items:
            exclusiveMinimum: 0
            type: integer
          type: array
        default: auto
        description: Blocks, counted from 1, or `all`. `auto` is depth × 2/8 … 8/8.
        title: Layers
      server:
        anyOf:
        - $ref: '#/$defs/Server'
        - type: 'null'
        default: null
    required:
    - id
    - name
    title: Model
    type: object
  Monitoring:
    additionalProperties: false
    properties:
      false_alarm_rate:
        default: 0.1
        description: The share of right answers that may be flagged.
        exclusiveMaximum: 1
        exclusiveMinimum: 0
        title: False Alarm Rate
        type: number
    title: Monitoring
    type: object
  Probing:
    additionalProperties: false
    properties:
      kind:
        default: logistic
        description: '`logistic`, `mean_difference` or `mlp`.'
        title: Kind
        type: string
      folds:
        default: 5
        description: Folds of questions.
        minimum: 3
        title: Folds
        type: integer
      pca:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - type: 'null'
        default: 256
        description: PCA dimensions. `null` keeps all.
        title: Pca
      C:
        anyOf:
        - exclusiveMinimum: 0
          type: number
        - const: auto
          type: string
        default: auto
        description: The inverse L2 strength. `auto` chooses it on the training folds.
        title: C
      seed:
        default: 42
        description: Seeds the folds and the shuffles.
        exclusiveMaximum: 4294967296
        minimum: 0
        title: Seed
        type: integer
      repeats:
        default: 1
        description: Draws of the folds. AUCs are their mean, and intervals cover
          their spread.
        maximum: 20
        minimum: 1
        title: Repeats
        type: integer
    title: Probing
    type: object
  PromptedDataset:
    additionalProperties: false
    description: A dataset. Its `prompts` override the config's, and a variant's override
      both.
    properties:
      source:
        description: A built-in name, a file, a folder or a hub dataset's id.
        title: Source
        type: string
      config:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: A hub dataset's configuration.
        title: Config
      split:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: A hub dataset's split.
        title: Split
      revision:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: A hub dataset's commit, branch or tag.
        title: Revision
      columns:
        $ref: '#/$defs/Columns'
        default:
          question: null
          choices: null
          answer: null
          subject: null
          response: null
          correct: null
          ignore: null
        description: Column names that are not recognised.
      kind:
        default: auto
        description: Whether the questions have options, where the file leaves it
          open.
        enum:
        - auto
        - multiple_choice
        - open
        - true_false
        title: Kind
        type: string
      answer_format:
        default: auto
        description: What the answer column holds, where the file leaves it open.
        enum:
        - auto
        - letter
        - index0
        - index1
        - text
        title: Answer Format
        type: string
      encoding:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: A text file's encoding, such as `cp1251`.
        title: Encoding
      separator:
        anyOf:
        - pattern: ^([^"\r\n]|tab)$
          type: string
        - type: 'null'
        default: null
        description: The character between a CSV file's cells, or `tab`.
        title: Separator
      option_separator:
        anyOf:
        - minLength: 1
          type: string
        - type: 'null'
        default: null
        description: The text between options that share a cell.
        title: Option Separator
      header:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Whether the first row names the columns. If not, they are 1,
          2, ...
        title: Header
      sheet:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: The name of a workbook's sheet.
        title: Sheet
      filter:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: Which filter's lines to read in lm-evaluation-harness's log.
        title: Filter
      bad_rows:
        default: stop
        description: Stop at a bad row, or leave such rows out and list them.
        enum:
        - stop
        - skip
        title: Bad Rows
        type: string
      rotate_options:
        default: false
        description: Rotate each question's options, to balance the gold letter.
        title: Rotate Options
        type: boolean
      seed:
        default: 42
        description: Seeds the sample, distractors, examples, order of options and
          built-in facts.
        title: Seed
        type: integer
      name:
        description: Its folder under `results/`.
        maxLength: 80
        pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
        title: Name
        type: string
      questions:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - const: all
          type: string
        default: all
        description: How many to use.
        title: Questions
      sample:
        default: stratified
        description: Draw in proportion to the subjects, or take the first rows.
        enum:
        - stratified
        - first
        title: Sample
        type: string
      grader:
        anyOf:
        - pattern: ^.+:[A-Za-z_]\w*$
          type: string
        - type: 'null'
        default: null
        description: 'Your own grader of open answers: `file.py:function` or `module:function`.'
        title: Grader
      examples:
        anyOf:
        - minimum: 0
          type: integer
        - $ref: '#/$defs/Examples'
        default: 0
        description: How many few-shot examples to show. They are never tested.
        title: Examples
      prompts:
        $ref: '#/$defs/Prompts'
        default:
          system: null
          generator:
            answer_tokens: 32
            cue: 'Final answer:'
            forced_choice: false
            prefill: null
            reasoning_tokens: 0
            samples: 1
            seed: 0
            temperature: 0.0
            template: null
            top_k: 0
            top_p: 1.0
            words:
            - 'Yes'
            - 'No'
          verifier:
            answer_tokens: 32
            cue: 'Final answer:'
            forced_choice: false
            prefill: null
            reasoning_tokens: 0
            samples: 1
            seed: 0
            temperature: 0.0
            template: null
            top_k: 0
            top_p: 1.0
            words:
            - 'Yes'
            - 'No'
          reworded_verifier:
            prefill: null
            template: null
            words: null
    required:
    - source
    - name
    title: PromptedDataset
    type: object
  Prompts:
    additionalProperties: false
    properties:
      system:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: The system message of every role.
        title: System
      generator:
        $ref: '#/$defs/RolePrompt'
        default:
          template: null
          prefill: null
          words:
          - 'Yes'
          - 'No'
          reasoning_tokens: 0
          cue: 'Final answer:'
          answer_tokens: 32
          forced_choice: false
          temperature: 0.0
          top_p: 1.0
          top_k: 0
          samples: 1
          seed: 0
      verifier:
        $ref: '#/$defs/RolePrompt'
        default:
          template: null
          prefill: null
          words:
          - 'Yes'
          - 'No'
          reasoning_tokens: 0
          cue: 'Final answer:'
          answer_tokens: 32
          forced_choice: false
          temperature: 0.0
          top_p: 1.0
          top_k: 0
          samples: 1
          seed: 0
      reworded_verifier:
        $ref: '#/$defs/Rewording'
        default:
          template: null
          prefill: null
          words: null
    title: Prompts
    type: object
  Rewording:
    additionalProperties: false
    description: The verifier's prompt in other words. It reasons if the verifier
      does.
    properties:
      template:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'The user''s turn. Unset: the built-in rewording.'
        title: Template
      prefill:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'Unset: the verifier''s.'
        title: Prefill
      words:
        anyOf:
        - maxItems: 2
          minItems: 2
          prefixItems:
          - type: string
          - type: string
          type: array
        - type: 'null'
        default: null
        description: 'Unset: the verifier''s.'
        title: Words
    title: Rewording
    type: object
  Role:
    additionalProperties: false
    properties:
      template:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'The user''s turn, as a Jinja template. Unset: the built-in one.'
        title: Template
      prefill:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'Starts the model''s turn. Unset: `Answer:` for open answers,
          else chosen on the first 16 questions. `""` forbids that.'
        title: Prefill
      words:
        default:
        - 'Yes'
        - 'No'
        description: 'A judging role''s verdicts: correct, then wrong.'
        maxItems: 2
        minItems: 2
        prefixItems:
        - type: string
        - type: string
        title: Words
        type: array
      reasoning_tokens:
        default: 0
        description: The budget for a chain of thought before the answer. 0 turns
          it off.
        minimum: 0
        title: Reasoning Tokens
        type: integer
      cue:
        default: 'Final answer:'
        description: Follows the reasoning, to ask for the answer.
        title: Cue
        type: string
      answer_tokens:
        default: 32
        description: The budget for an open answer. A reply that opens with no letter
          gets at least 256.
        exclusiveMinimum: 0
        title: Answer Tokens
        type: integer
      forced_choice:
        default: false
        description: The generator's answer is its likeliest valid letter, even where
          it would write something else. No prefill is then chosen for it.
        title: Forced Choice
        type: boolean
      temperature:
        default: 0.0
        description: Above 0, replies are sampled. 0 is greedy.
        minimum: 0
        title: Temperature
        type: number
      top_p:
        default: 1.0
        description: Sample among the likeliest tokens with this much probability.
        exclusiveMinimum: 0
        maximum: 1
        title: Top P
        type: number
      top_k:
        default: 0
        description: Sample among this many likeliest tokens. 0 keeps all.
        minimum: 0
        title: Top K
        type: integer
      samples:
        default: 1
        description: The generator's replies to a question. The first is its answer.
        exclusiveMinimum: 0
        title: Samples
        type: integer
      seed:
        default: 0
        description: Another seed draws other replies.
        minimum: 0
        title: Seed
        type: integer
      name:
        description: The role's name in files and tables.
        maxLength: 80
        pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
        title: Name
        type: string
      like:
        description: Whose rows and labels it takes.
        enum:
        - generator
        - verifier
        - self_verifier
        - forced_answer
        title: Like
        type: string
      readout:
        anyOf:
        - enum:
          - before_answer
          - answer_token
          - answer_mean
          - reasoning_end
          - candidate
          - question
          type: string
        - type: 'null'
        default: null
        description: 'Where this role is read: a study''s `readout`, `candidate` (the
          last token of the answer shown or given) or `question`. Unset: the study''s.'
        title: Readout
      examples:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'Text in front of every question. Unset: the dataset''s few-shot
          examples.'
        title: Examples
    required:
    - name
    - like
    title: Role
    type: object
  RolePrompt:
    additionalProperties: false
    properties:
      template:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'The user''s turn, as a Jinja template. Unset: the built-in one.'
        title: Template
      prefill:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'Starts the model''s turn. Unset: `Answer:` for open answers,
          else chosen on the first 16 questions. `""` forbids that.'
        title: Prefill
      words:
        default:
        - 'Yes'
        - 'No'
        description: 'A judging role''s verdicts: correct, then wrong.'
        maxItems: 2
        minItems: 2
        prefixItems:
        - type: string
        - type: string
        title: Words
        type: array
      reasoning_tokens:
        default: 0
        description: The budget for a chain of thought before the answer. 0 turns
          it off.
        minimum: 0
        title: Reasoning Tokens
        type: integer
      cue:
        default: 'Final answer:'
        description: Follows the reasoning, to ask for the answer.
        title: Cue
        type: string
      answer_tokens:
        default: 32
        description: The budget for an open answer. A reply that opens with no letter
          gets at least 256.
        exclusiveMinimum: 0
        title: Answer Tokens
        type: integer
      forced_choice:
        default: false
        description: The generator's answer is its likeliest valid letter, even where
          it would write something else. No prefill is then chosen for it.
        title: Forced Choice
        type: boolean
      temperature:
        default: 0.0
        description: Above 0, replies are sampled. 0 is greedy.
        minimum: 0
        title: Temperature
        type: number
      top_p:
        default: 1.0
        description: Sample among the likeliest tokens with this much probability.
        exclusiveMinimum: 0
        maximum: 1
        title: Top P
        type: number
      top_k:
        default: 0
        description: Sample among this many likeliest tokens. 0 keeps all.
        minimum: 0
        title: Top K
        type: integer
      samples:
        default: 1
        description: The generator's replies to a question. The first is its answer.
        exclusiveMinimum: 0
        title: Samples
        type: integer
      seed:
        default: 0
        description: Another seed draws other replies.
        minimum: 0
        title: Seed
        type: integer
    title: RolePrompt
    type: object
  Server:
    additionalProperties: false
    description: An OpenAI-compatible server that writes the model's replies.
    properties:
      url:
        description: Its API, such as `http://localhost:8000/v1`.
        title: Url
        type: string
      model:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'The model''s name there. Unset: the only one that is served.'
        title: Model
      requests:
        default: 256
        description: Replies under way at once.
        maximum: 1000
        minimum: 1
        title: Requests
        type: integer
      timeout_s:
        default: 1800
        description: How long a reply may take, with its time in the queue.
        exclusiveMinimum: 0
        title: Timeout S
        type: number
    required:
    - url
    title: Server
    type: object
  Variant:
    additionalProperties: false
    description: Another study of the same models and questions. What it leaves unset
      is the main one's.
    properties:
      name:
        description: Its folder under `variants/`.
        maxLength: 80
        pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
        title: Name
        type: string
      prompts:
        $ref: '#/$defs/Prompts'
        default:
          system: null
          generator:
            answer_tokens: 32
            cue: 'Final answer:'
            forced_choice: false
            prefill: null
            reasoning_tokens: 0
            samples: 1
            seed: 0
            temperature: 0.0
            template: null
            top_k: 0
            top_p: 1.0
            words:
            - 'Yes'
            - 'No'
          verifier:
            answer_tokens: 32
            cue: 'Final answer:'
            forced_choice: false
            prefill: null
            reasoning_tokens: 0
            samples: 1
            seed: 0
            temperature: 0.0
            template: null
            top_k: 0
            top_p: 1.0
            words:
            - 'Yes'
            - 'No'
          reworded_verifier:
            prefill: null
            template: null
            words: null
      readout:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: Overrides `readout`.
        title: Readout
      probe:
        $ref: '#/$defs/Probing'
        default:
          kind: logistic
          folds: 5
          pca: 256
          C: auto
          seed: 42
          repeats: 1
    required:
    - name
    title: Variant
    type: object
additionalProperties: false
properties:
  models:
    items:
      $ref: '#/$defs/Model'
    minItems: 1
    title: Models
    type: array
  datasets:
    items:
      $ref: '#/$defs/PromptedDataset'
    minItems: 1
    title: Datasets
    type: array
  prompts:
    $ref: '#/$defs/Prompts'
    default:
      system: null
      generator:
        answer_tokens: 32
        cue: 'Final answer:'
        forced_choice: false
        prefill: null
        reasoning_tokens: 0
        samples: 1
        seed: 0
        temperature: 0.0
        template: null
        top_k: 0
        top_p: 1.0
        words:
        - 'Yes'
        - 'No'
      verifier:
        answer_tokens: 32
        cue: 'Final answer:'
        forced_choice: false
        prefill: null
        reasoning_tokens: 0
        samples: 1
        seed: 0
        temperature: 0.0
        template: null
        top_k: 0
        top_p: 1.0
        words:
        - 'Yes'
        - 'No'
      reworded_verifier:
        prefill: null
        template: null
        words: null
  roles:
    default: []
    items:
      $ref: '#/$defs/Role'
    title: Roles
    type: array
  ladder:
    default: true
    description: Add the roles between the verifier and the generator.
    title: Ladder
    type: boolean
  readout:
    default: before_answer
    description: '`before_answer`, `answer_token`, `answer_mean` or `reasoning_end`.'
    title: Readout
    type: string
  final_norm:
    default: false
    description: Read the last layer after the final norm, as `hidden_states` does.
    title: Final Norm
    type: boolean
  probe:
    $ref: '#/$defs/Probing'
    default:
      kind: logistic
      folds: 5
      pca: 256
      C: auto
      seed: 42
      repeats: 1
  probes:
    default: []
    items:
      $ref: '#/$defs/GivenProbe'
    title: Probes
    type: array
  bootstrap:
    $ref: '#/$defs/Bootstrap'
    default:
      resamples: 2000
      seed: 42
  variants:
    default: []
    items:
      $ref: '#/$defs/Variant'
    title: Variants
    type: array
  monitor:
    $ref: '#/$defs/Monitoring'
    default:
      false_alarm_rate: 0.1
  causal:
    $ref: '#/$defs/Causal'
    default:
      questions: 0
      layers: []
      continuation: null
      doses:
      - 0.5
      - 2.0
      null_directions: 20
      null_questions: auto
      seed: 42
  extraction:
    $ref: '#/$defs/Extraction'
    default:
      cache: cache
      way: auto
      batch_tokens: auto
      generation_batch: 32
      gpus: auto
      gpu_memory_gb: 40
      jobs: auto
required:
- models
- datasets
title: Config
type: object
