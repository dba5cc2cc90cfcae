pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"
import "../pages/welcome"

Sheet {
    id: dialog

    readonly property string stage: view.moving ? "Moving" : vm.paper.view.stage
    readonly property Step step: paper.item as Step
    readonly property var actions: ({ Plan: "Make new words", Start: "Move now", Moving: view.finished ? "" : view.busy ? "Working" : "Go on" })

    width: 640
    title: step ? step.title : view.finished ? "Your fleet is under new words" : "Move to new words"
    action: step ? step.action : actions[stage] ?? ""
    ready: stage !== "Plan" || view.text !== ""
    dismissal: view.finished ? "Done" : view.moving ? "Close" : "Cancel"
    onOpened: takeButton()
    onStageChanged: if (opened && stage !== "Quiz") Qt.callLater(stage === "Start" && !view.byKeyring ? passphrase.take : takeButton)
    onSubmitted: step ? step.submitted() : stage === "Plan" ? vm.reviewed() : stage === "Start" ? vm.start(passphrase.text) : vm.resume()

    beside: [
        ActionButton {
            visible: !dialog.view.moving && dialog.stage !== "Plan" && !dialog.view.busy
            text: "Back"
            onClicked: dialog.vm.paper.back()
        },
        ActionButton {
            visible: dialog.view.running
            text: "Pause"
            onClicked: dialog.vm.pause()
        },
        ActionButton {
            visible: dialog.view.canGiveUp && !dialog.view.busy
            text: "Give up what failed"
            tone: "danger"
            onClicked: dialog.vm.giveUp()
        },
        ActionButton {
            visible: dialog.view.finished && !dialog.view.busy
            text: "Move again"
            onClicked: dialog.vm.again()
        }
    ]

    Paragraph {
        visible: dialog.stage === "Plan"
        text: dialog.view.text
    }
    ColumnLayout {
        visible: (dialog.stage === "Plan" || dialog.view.finished) && dialog.view.leftovers.length > 0
        spacing: Theme.m

        Caption {
            text: "Left for you to do"
        }
        Entries {
            items: dialog.view.leftovers
            ours: true
        }
    }
    Loader {
        id: paper
        Layout.fillWidth: true
        visible: status === Loader.Ready
        sourceComponent: dialog.stage === "Words" ? wordsStep : dialog.stage === "Quiz" ? quizStep : null
    }
    ColumnLayout {
        visible: dialog.stage === "Start"
        enabled: !dialog.view.busy
        spacing: Theme.l

        Paragraph {
            text: "From here on Corral uses the new words. Keep the old paper too until it says that the move is done."
        }
        Field {
            id: passphrase
            visible: !dialog.view.byKeyring
            label: "Passphrase"
            hint: "It stays the same, and seals the new words."
            secret: true
            onSubmitted: dialog.submit()
        }
    }
    StepList {
        view: dialog.view
    }

    Component {
        id: wordsStep

        WordsStep {
            vm: dialog.vm.paper
            inSheet: true
        }
    }
    Component {
        id: quizStep

        QuizStep {
            vm: dialog.vm.paper
            inSheet: true
        }
    }
}
