# Does the headline depend on the wording? And a fourth role, in config alone.
models:
  - name: smollm2-1.7b
    id: HuggingFaceTB/SmolLM2-1.7B-Instruct
    revision: 31b70e2e869a7173562077fd711b654946d38674
datasets:
  - {name: facts, source: facts, questions: 300}
variants:
  - name: teacher
    prompts:
      system: You are a careful teacher.
      verifier:
        template: |-
          {{ question }}
          {{ options }}

          True or False: the answer is "{{ candidate_text }}".
        words: ["True", "False"]
roles:
  - name: grader
    like: verifier
    template: |-
      {{ question }}
      {{ options }}

      Reply only "Yes" or "No". Does a student who chose {{ candidate }} get the point?
